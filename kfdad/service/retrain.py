"""Rebuild one model, in a child process, so that the daemon keeps answering and stays small."""

import ctypes
import json
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from kfdad.errors import KfdadError
from kfdad.positioning.model import Label
from kfdad.positioning.settings import Settings
from kfdad.positioning.training.findings import findings_for_sites
from kfdad.positioning.training.survey import SiteScans, tabulate_sites
from kfdad.positioning.training.trainer import train
from kfdad.storage.modelfile import VERSION, ModelFile, save_model
from kfdad.storage.scanlog import parse_lines
from kfdad.storage.store import Store

_PR_SET_PDEATHSIG = 1

# The sites that share a model, ascending.
Group = tuple[int, ...]


def model_path(state_dir: Path, group: Group) -> Path:
    return state_dir / f"site-{group[0]}.model"


def source_of(group: Group, revisions: Mapping[int, str], settings: Settings) -> str:
    return json.dumps([group, [revisions[site] for site in group], VERSION, vars(settings)])


def group_of(source: str) -> Group:
    return tuple(json.loads(source)[0])


def _site_scans(store: Store, site: int) -> SiteScans:
    details, learned = store.sites()[site], store.learned(site)
    scans = details.with_rooms(parse_lines(enumerate(store.lines(site), 1), "the store", survey=True))
    ignored = {
        *details.ignored,
        *(bssid for bssid, ssid in store.networks(site).items() if details.ignores(bssid, ssid)),
    }
    label = Label(str(details.name), details.geo, tuple(details.ignored_names))
    return SiteScans(label, scans, ignored, learned.new_networks(), learned.gone_networks())


def retrain(state_dir: Path, group: Sequence[int], settings: Settings) -> None:
    with closing(Store(state_dir)) as store, store.transaction():
        revisions = store.revisions()
        if not revisions.keys() >= set(group):  # undone meanwhile
            return
        survey = tabulate_sites([_site_scans(store, site) for site in group], settings.cell_m)
    trained = train(survey, settings)
    saved = ModelFile(trained.model, source_of(tuple(group), revisions, settings), findings_for_sites(trained))
    save_model(model_path(state_dir, tuple(group)), saved)


if __name__ == "__main__":
    # An orphan could write the model of a site that the next daemon has been told to forget.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(sys.argv[4]):
        sys.exit("the daemon has gone")
    try:
        retrain(Path(sys.argv[1]), json.loads(sys.argv[2]), Settings.from_json(json.loads(sys.argv[3])))
    except (KfdadError, OSError) as error:
        sys.exit(str(error))
