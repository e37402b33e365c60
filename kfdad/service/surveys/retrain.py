"""Rebuild one model, in a child process, so that the daemon keeps answering and stays small."""

import asyncio
import contextlib
import ctypes
import json
import os
import signal
import sys
from pathlib import Path

from kfdad.errors import KfdadError
from kfdad.positioning.model import Label
from kfdad.positioning.settings import Settings
from kfdad.positioning.training.survey import SiteScans, tabulate_sites
from kfdad.storage import recovery
from kfdad.storage.modelfile import VERSION, ModelFile, save_model
from kfdad.storage.scanlog import parse_lines
from kfdad.storage.store import Store

_PR_SET_PDEATHSIG = 1

# The sites that share a model, ascending.
Group = tuple[int, ...]


def source_of(store: Store, group: Group, settings: Settings) -> str:
    """All that a model is made from."""
    names = store.names()
    states = [(names[site], store.revision(site), store.era(site)) for site in group]
    return json.dumps([group, states, VERSION, vars(settings)])


def group_of(source: str) -> Group:
    return tuple(json.loads(source)[0])


async def train_in_child(state_dir: Path, group: Group, settings: Settings) -> str | None:
    """Gives the reason if it fails."""
    arguments = (str(state_dir), json.dumps(group), json.dumps(vars(settings)), str(os.getpid()))
    # The unit has the allocator give memory back at once, which would make training a quarter slower.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    try:
        # -P: the daemon's working directory must not supply modules.
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", __name__, *arguments, stderr=asyncio.subprocess.PIPE, env=environment
        )
    except OSError as error:
        return f"its process could not be started ({error.strerror})"
    try:
        _, complaint = await child.communicate()
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode == 0:
        return None
    return complaint.decode(errors="replace").strip().rpartition("\n")[2] or "training was killed"


def _site_scans(store: Store, site: int) -> SiteScans:
    details, learned = store.details(site), store.learned(site)
    lines = enumerate(map(bytes.decode, store.lines(site)), 1)
    scans = details.with_rooms(parse_lines(lines, "the store", survey=True))
    ignored = {
        *details.ignored,
        *(bssid for bssid, ssid in store.networks(site).items() if details.ignores(bssid, ssid)),
    }
    label = Label(str(details.name), details.geo, tuple(details.ignored_names))
    return SiteScans(label, scans, ignored, learned.new_networks(), learned.gone_networks())


def _retrain(state_dir: Path, group: Group, settings: Settings) -> None:
    from kfdad.positioning.training.findings import findings_for_sites
    from kfdad.positioning.training.trainer import train

    with recovery.reading(state_dir) as store:
        if not all(map(store.has_scans, group)):  # undone meanwhile
            return
        source = source_of(store, group, settings)
        survey = tabulate_sites([_site_scans(store, site) for site in group], settings.cell_m)
    trained = train(survey, settings)
    save_model(recovery.model_path(state_dir, group[0]), ModelFile(trained.model, source, findings_for_sites(trained)))


if __name__ == "__main__":
    # An orphan could write the model of a site that the next daemon has been told to forget.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(sys.argv[4]):
        sys.exit("the daemon has gone")
    try:
        _retrain(Path(sys.argv[1]), tuple(json.loads(sys.argv[2])), Settings.from_json(json.loads(sys.argv[3])))
    except (KfdadError, OSError) as error:
        sys.exit(str(error))
