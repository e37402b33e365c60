"""200,000 replayed scans through the real daemon, with clients coming and going."""

import contextlib
import itertools
from pathlib import Path

from benchmarks.common import arguments, memory_mb, print_table, private_machine
from fakes.building import Laptop, grid, offices
from kfdad import client, manage
from kfdad.storage.scanlog import write_log
from tests.support import Daemon, PrivateBus, kfdad


def main():
    total = arguments(__doc__, scans={"type": int, "default": 200_000}).scans
    building = offices(floors=6, columns=10)
    laptop, lap = Laptop(building, 1), [(2, 4), (58, 4), (58, 12), (2, 12), (2, 4)]
    walks = (scan for floor in itertools.cycle(range(6)) for scan in laptop.walk(lap, floor))
    rows = []
    with private_machine() as folder, contextlib.ExitStack() as stack:
        write_log(folder / "survey", Laptop(building).survey(grid(building, 2, range(6)), 3))
        write_log(folder / "walk", itertools.islice(walks, total))
        bus, daemon = PrivateBus(folder), Daemon(folder).start("--replay", folder / "walk", "--speed", 1e6)
        stack.callback(bus.stop), stack.callback(daemon.stop)
        kfdad("import", folder / "survey")
        stack.enter_context(daemon.subscribe())  # one that never reads
        pid, clients, marks = daemon.process.pid, 0, [total * tenths // 10 for tenths in (1, 4, 7, 10)]
        while marks:
            with daemon.subscribe() as subscriber:
                subscriber.read()
            client.get_position(), bus.send("GetPosition"), bus.send("Subscribe")
            clients += 5
            if (scans := manage.ask("status")["scans"]) >= marks[0]:
                rows.append([scans, clients, memory_mb(pid), len(list(Path(f"/proc/{pid}/fd").iterdir()))])
                del marks[0]
    print_table([["scans", "clients so far", "resident MB", "descriptors"], *rows])


if __name__ == "__main__":
    main()
