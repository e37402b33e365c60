"""What the benchmarks share."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kfdad.storage.scanlog import read_log

ROOT = Path(__file__).parent.parent
# A fresh parent, because a child starts out with its parent's peak memory.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def arguments(description, **extra):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, default=ROOT.parent / "shared", help="holds the public sets, in data/, rooms/ and years/"
    )
    for name, options in extra.items():
        parser.add_argument(f"--{name}", **options)
    return parser.parse_args()


def public_set(data, name):
    """Its survey and its test scans, or None with a word if it is not there."""
    folder = data / "data" / name
    if not folder.exists():
        print(f"({name} is not in {folder.parent}, so it is left out; docs/accuracy.md says where to get it)")
        return None
    return [list(read_log(folder / f"{part}.jsonl.gz", survey=True)) for part in ("survey", "test")]


@contextlib.contextmanager
def private_machine():
    """A folder that holds the sockets, the store and the bus of everything started meanwhile."""
    with tempfile.TemporaryDirectory(prefix="kfdad-") as name:
        os.environ.update(
            KFDAD_RUNTIME_DIR=f"{name}/run",
            KFDAD_STATE_DIR=f"{name}/state",
            DBUS_SYSTEM_BUS_ADDRESS=f"unix:path={name}/bus",
        )
        yield Path(name)


def service_environment():
    """What the installed daemon runs with."""
    unit = (ROOT / "systemd" / "kfdad.service").read_text()
    return dict(each.split("=") for each in re.findall("(?m)^Environment=(.*)", unit)[0].split())


def measured(*command):
    """Seconds, and the command's peak memory in MB."""
    started_s = time.perf_counter()
    peak_kb = subprocess.check_output([sys.executable, "-c", _METER, *command])
    return time.perf_counter() - started_s, int(peak_kb) / 1024


def memory_mb(pid, kind="VmRSS"):
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{kind}:")[2].split()[0]) / 1024


def print_table(rows):
    print()
    for number, row in enumerate(rows):
        print(
            "| "
            + " | ".join(
                f"{cell:.3g}"
                if isinstance(cell, float) and cell < 100
                else f"{cell:,.0f}"
                if isinstance(cell, float | int)
                else cell
                for cell in row
            )
            + " |"
        )
        if not number:
            print("|" + "---|" * len(row))
