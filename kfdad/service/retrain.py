"""Rebuild one site's model, in a child process, so that the daemon keeps answering and stays small."""

import ctypes
import json
import os
import signal
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kfdad.errors import KfdadError
from kfdad.positioning.findings import held_out_findings
from kfdad.positioning.settings import Settings
from kfdad.positioning.survey import tabulate
from kfdad.positioning.training import train
from kfdad.storage.modelfile import ModelFile, save_model
from kfdad.storage.scanlog import parse_lines
from kfdad.storage.store import Store

_PR_SET_PDEATHSIG = 1


def model_path(state_dir: Path, site: int) -> Path:
    return state_dir / f"site-{site}.model"


def source_of(revision: str, settings: Settings) -> str:
    return f"{revision} {settings}"


def retrain(state_dir: Path, site: int, settings: Settings) -> None:
    with closing(Store(state_dir)) as store, store.transaction():
        revision, details = store.revisions().get(site), store.sites().get(site)
        if revision is None or details is None:  # undone meanwhile
            return
        scans = details.with_rooms(parse_lines(enumerate(store.lines(site), 1), "the store", survey=True))
        survey = tabulate(scans, settings.cell_m, set(details.ignored))
    model, trial = train(survey, str(details.name), settings)
    saved = ModelFile(replace(model, geo=details.geo), source_of(revision, settings), held_out_findings(survey, trial))
    save_model(model_path(state_dir, site), saved)


if __name__ == "__main__":
    # An orphan could write the model of a site that the next daemon has been told to forget.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(sys.argv[4]):
        sys.exit("the daemon has gone")
    try:
        retrain(Path(sys.argv[1]), int(sys.argv[2]), Settings(**json.loads(sys.argv[3])))
    except (KfdadError, OSError) as error:
        sys.exit(str(error))
