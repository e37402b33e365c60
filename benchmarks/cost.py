"""What the live daemon costs in CPU and memory, in real time and with the unit's environment.

The fake kernel runs inside it, and is counted too.
"""

import contextlib
import os
import time
from pathlib import Path

from benchmarks import sites
from benchmarks.common import arguments, memory_mb, print_table, private_machine, service_environment
from fakes.processes import Daemon, PrivateBus, kfdad
from kfdad.storage.scanlog import write_log

_SETTLING_S = 60  # the first scans are close together
_TOUR_SCANS = 60


def cpu_s(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def daemon_with(survey):
    with private_machine() as folder, contextlib.ExitStack() as stack:
        stack.callback(PrivateBus(folder).stop)
        daemon = Daemon(folder).start()
        stack.callback(daemon.stop)
        write_log(folder / "survey", survey)
        kfdad("import", folder / "survey")
        yield daemon


def resting_hour_cpu_s(minutes):
    with daemon_with(sites.home()[0]) as daemon:
        daemon.carry_to("kitchen", connected=0, time_scale=1)
        with daemon.subscribe():
            time.sleep(_SETTLING_S)
            before_s = cpu_s(daemon.process.pid)
            time.sleep(60 * minutes)
            return (cpu_s(daemon.process.pid) - before_s) * 60 / minutes


def peak_mb(survey, stream):
    """Over an import and then a tour of the whole site, which fills the cache of projectors."""
    with daemon_with(survey) as daemon:
        for scan in stream[:: len(stream) // _TOUR_SCANS]:
            daemon.set_world(readings=scan.readings)
            for command in ("pause", "resume", "where"):  # a pause outdates the last fix
                kfdad(command, status=None)
        return memory_mb(daemon.process.pid, "VmHWM")


def main():
    options = arguments(__doc__, minutes={"type": float, "default": 10, "help": "how long to rest"})
    os.environ.update(service_environment())
    toured = {"home": sites.home(), "uji": sites.public(options.data, "uji"), "tenfold": sites.campus(30)}
    rows = [["The live daemon", ""]]
    rows += [[f"Peak resident memory with {name} (MB)", peak_mb(*site)] for name, site in toured.items() if site]
    rows.append(["A resting hour, connected and with a listener (CPU s)", resting_hour_cpu_s(options.minutes)])
    print_table(rows)


if __name__ == "__main__":
    main()
