"""Import, list and export of a large simulated survey, through the command line and a real daemon."""

import argparse
import os
import subprocess

from benchmarks.common import measured, print_table, private_machine, service_environment
from fakes.building import Laptop, grid, offices
from fakes.processes import KFDAD, accepts, until
from kfdad.storage.scanlog import write_log


def survey(count):
    building = offices()
    laptop, places = Laptop(building), grid(building, 1.0)
    for place in places:
        yield from laptop.survey([place], -(-count // len(places)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=200_000)
    count = parser.parse_args().scans
    with private_machine() as folder:
        log, site = folder / "survey.jsonl", folder / "site.kfdad"
        write_log(log, survey(count))
        with subprocess.Popen(
            [*KFDAD, "serve"], stderr=subprocess.DEVNULL, env=os.environ | service_environment()
        ) as daemon:
            until(lambda: accepts(folder / "run" / "control.sock"))
            steps = {
                "import, with training": ("import", log),
                "list": ("survey", "list"),
                "export": ("export", site),
                "import again, which changes nothing": ("import", site),
            }
            rows = [[what, *measured(*KFDAD, *arguments)] for what, arguments in steps.items()]
            daemon.terminate()
        print_table([[f"{log.stat().st_size >> 20} MB of scans", "s", "MB"], *rows])


if __name__ == "__main__":
    main()
