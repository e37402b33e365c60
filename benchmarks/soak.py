"""200,000 replayed scans through the real daemon, with clients and access points coming and going."""

import contextlib
import io
import itertools
import os
import subprocess
import time
import zlib
from pathlib import Path
from statistics import fmean

from benchmarks.common import arguments, memory_mb, print_table, private_machine, service_environment
from fakes.building import Laptop, grid, offices
from fakes.processes import Daemon, PrivateBus, kfdad
from kfdad import client, manage
from kfdad.records import Reading
from kfdad.storage.scanlog import write_log


def among_new_networks(number, scan):
    """Four routers pass through every 50 scans, and each of the building's own is replaced every 40,000."""
    passing = (Reading(f"02:fe:{(number // 50).to_bytes(2).hex(':')}:{n:02x}:00", -75 - n) for n in range(4))
    generations = ((number + zlib.crc32(each.bssid.encode()) % 40_000) // 40_000 for each in scan.readings)
    own = (
        each._replace(bssid=f"02:{0x80 + generation:02x}{each.bssid[5:]}") if generation else each
        for each, generation in zip(scan.readings, generations, strict=True)
    )
    return scan._replace(readings=(*own, *passing))


def main():
    total = arguments(__doc__, scans={"type": int, "default": 200_000}).scans
    building = offices(floors=6, columns=10)
    laptop, lap = Laptop(building, 1), [(2, 4), (58, 4), (58, 12), (2, 12), (2, 4)]
    walks = (scan for floor in itertools.cycle(range(6)) for scan in laptop.walk(lap, floor))
    walks = map(among_new_networks, itertools.count(), walks)
    rows, located = [], []
    os.environ.update(service_environment())
    with private_machine() as folder, contextlib.ExitStack() as stack:
        write_log(folder / "survey", Laptop(building).survey(grid(building, 2, range(6)), 3))
        write_log(folder / "walk", itertools.islice(walks, total))
        bus, daemon = PrivateBus(folder), Daemon(folder)
        stack.callback(bus.stop), stack.callback(daemon.stop)
        daemon.start("--replay", folder / "walk", "--speed", 1e6)
        kfdad("import", folder / "survey")
        stack.enter_context(daemon.subscribe())  # one that never reads
        # And one that always does, since a replay runs only while somebody listens.
        reader = stack.enter_context(subprocess.Popen(["nc", "-d", "-U", daemon.socket], stdout=subprocess.DEVNULL))
        stack.callback(reader.terminate)
        pid, clients, marks = daemon.process.pid, 0, [total * tenths // 10 for tenths in (1, 4, 7, 10)]
        while marks:
            with daemon.subscribe() as subscriber:
                subscriber.read()
            located.append(client.get_position().state == "located")
            bus.send("GetPosition"), bus.send("Subscribe")
            clients += 5
            time.sleep(0.05)  # or the daemon spends its time on clients
            if (scans := manage.ask("status")["scans"]) >= marks[0]:
                manage.ask("export", download=io.BytesIO())  # which stores what has been learned
                state_mb = sum(path.stat().st_size for path in daemon.state.iterdir()) / 1e6
                descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
                rows.append([scans, clients, memory_mb(pid), state_mb, descriptors, fmean(located)])
                located.clear()
                del marks[0]
    print_table([["scans", "clients so far", "resident MB", "state directory MB", "descriptors", "located"], *rows])


if __name__ == "__main__":
    main()
