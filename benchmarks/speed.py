"""Time every feature through each interface, beside whereami and scikit-learn's 3-NN, in one run."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from dbus_next import Message
from dbus_next.aio import MessageBus
from playwright.sync_api import sync_playwright

from benchmarks import sites
from benchmarks.common import arguments, measured, print_table, private_machine, service_environment
from benchmarks.peers import ThreeNeighbours, Whereami
from fakes.processes import PrivateBus, accepts, running, until
from kfdad import client, manage
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.service.api.dbus import LOCATOR
from kfdad.storage.modelfile import load_model
from kfdad.storage.scanlog import write_log

KFDAD = Path(sys.executable).with_name("kfdad")
EMPTY_SERVICE = """
import asyncio, sys
from dbus_next.aio import MessageBus
from dbus_next.service import ServiceInterface, method
class Empty(ServiceInterface):
    @method()
    def Nothing(self): pass
async def main():
    bus = await MessageBus(sys.argv[1]).connect()
    bus.export("/", Empty("org.example.Empty"))
    await bus.request_name("org.example.Empty")
    print(flush=True)
    await asyncio.Future()
asyncio.run(main())
"""
FRAME_MS = """async () => {
    const { view } = await import("/static/floor.js");
    const started = performance.now();
    for (let frame = 0; frame < 60; frame++) {
        view.zoom(frame % 2 ? 1.1 : 1 / 1.1);
        await new Promise(requestAnimationFrame);
    }
    return (performance.now() - started) / 60;
}"""


def seconds(work, repeats=1):
    def once():
        started_s = time.perf_counter()
        work()
        return time.perf_counter() - started_s

    return median(once() for _ in range(repeats))


def run_s(*command, repeats=1):
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


def cpu_ms(step, scans):
    started_s = time.process_time()
    for scan in scans:
        step(scan)
    return 1e3 * (time.process_time() - started_s) / len(scans)


def on_files(folder, stream):
    train_s, peak_mb = measured(KFDAD, "train", folder / "survey", "-o", folder / "model")
    yield "train (s)", train_s
    yield "train, peak memory (MB)", peak_mb
    yield "model file (MB)", (folder / "model").stat().st_size / 1e6
    yield (
        "locate, 1,000 scans (s)",
        run_s(KFDAD, "locate", "--model", folder / "model", folder / "stream") * 1000 / len(stream),
    )
    yield (
        "evaluate, with its report (s)",
        run_s(KFDAD, "evaluate", folder / "survey", "--test", folder / "stream", "--report", folder / "html"),
    )
    model = load_model(folder / "model").model
    # hcxy's scans mostly repeat the one before, which costs the tracker nothing and would flatter it.
    fresh = [scan for scan, before in zip(stream[1:], stream, strict=False) if scan.levels() != before.levels()]
    yield "one fix, with fitting projectors on the way (CPU ms)", cpu_ms(Tracker(model).step, fresh)
    warm = Tracker(model, cache_bytes=1 << 30)
    yield "one fix, projectors cached (CPU ms)", min(cpu_ms(warm.step, fresh) for _ in range(3))


def peers(folder, survey, stream):
    yield "3-NN on place means (CPU ms)", cpu_ms(ThreeNeighbours(survey, means=True).predict, stream[:300])
    if len(survey) < 50_000:  # their dense tables of the tenfold site would take 4 and 7 GB
        yield "3-NN on all scans (CPU ms)", cpu_ms(ThreeNeighbours(survey, means=False).predict, stream[:300])
        few_places = len({scan.place for scan in survey}) < 500
        whereami = Whereami(folder / "whereami", survey, lambda place: place if few_places else place.floor, stream[0])
        yield "whereami, one prediction (CPU ms)", cpu_ms(whereami.predict, stream[:100])
        yield "whereami, cold (s)", run_s(*whereami.cold_command, repeats=3)
        yield "whereami, model file (MB)", whereami.model_mb


async def bus_calls_ms(address):
    bus = await MessageBus(address).connect()
    times_ms = {"GetPosition": [], "Nothing": []}
    for _ in range(1000):
        for target, member in ((LOCATOR, "GetPosition"), (("org.example.Empty", "/", "org.example.Empty"), "Nothing")):
            started_s = time.perf_counter()
            await bus.call(Message(*target, member))
            times_ms[member].append(1e3 * (time.perf_counter() - started_s))
    return [median(each) for each in times_ms.values()]


def in_browser():
    with (
        running(KFDAD, "map", "--no-browser", stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        address = server.stdout.readline().split()[-1]
        yield (
            "map, first picture (s)",
            seconds(
                lambda: (
                    page.goto(address),
                    page.locator("#room-list li, #summary:text-matches('^[1-9]')").first.wait_for(),
                )
            ),
        )
        page.click("#tab-plan")
        yield "map, one frame (ms; 16.7 is the display's limit)", page.evaluate(FRAME_MS)


@contextlib.contextmanager
def serving(folder):
    command = KFDAD, "serve", "--replay", folder / "stream"
    with running(*command, stderr=subprocess.DEVNULL, env=os.environ | service_environment()):
        until(lambda: accepts(folder / "run" / "control.sock"))
        manage.ask("health")
        yield


def through_daemon(folder):
    bus = PrivateBus(folder)
    with serving(folder), running(sys.executable, "-c", EMPTY_SERVICE, bus.address, stdout=subprocess.PIPE) as empty:
        yield "import, with training (s)", run_s(KFDAD, "import", folder / "survey")
        yield "retraining after a change (s)", seconds(lambda: manage.ask("rename", old="site-1", new="here"))
        yield "export, site file (s)", run_s(KFDAD, "export", folder / "site")
        yield "export, CSV (s)", run_s(KFDAD, "export", folder / "site.csv")
        yield "survey list (s)", run_s(KFDAD, "survey", "list")
        with contextlib.closing(client.watch()) as fixes:
            next(fixes), empty.stdout.readline()
            yield "where (s)", seconds(lambda: subprocess.run([KFDAD, "where"], capture_output=True, check=False), 15)
            yield "client.get_position, over the socket (ms)", 1e3 * seconds(client.get_position, 300)
            yield from zip(
                ("GetPosition (ms)", "an empty dbus-next method (ms)"),
                asyncio.run(bus_calls_ms(bus.address)),
                strict=True,
            )
        yield from in_browser()
    bus.stop()


RATIOS = {
    "whereami / one fix": ("whereami, one prediction", "one fix, with fitting"),
    "whereami / one fix, cached": ("whereami, one prediction", "one fix, projectors cached"),
    "3-NN on all scans / one fix": ("3-NN on all", "one fix, with fitting"),
    "3-NN on means / one fix": ("3-NN on place", "one fix, with fitting"),
    "cold whereami / where": ("whereami, cold", "where "),
    "whereami's model / ours": ("whereami, model file", "model file"),
    "GetPosition / empty method": ("GetPosition", "an empty"),
}


def main():
    makers = {
        "home": sites.home,
        "hcxy": None,
        "uji": None,
        "simulated": lambda: sites.campus(3),
        "tenfold": lambda: sites.campus(30),
    }
    options = arguments(__doc__, sites={"nargs": "+", "choices": makers, "default": list(makers)})
    results = {}
    for name in options.sites:
        if site := makers[name]() if makers[name] else sites.public(options.data, name):
            survey, stream = site
            with private_machine() as folder:
                write_log(folder / "survey", survey), write_log(folder / "stream", stream)
                figures = {
                    "scans": len(survey),
                    "access points": len({each.bssid for scan in survey for each in scan.readings}),
                }
                results[name] = figures | dict(
                    [*on_files(folder, stream), *peers(folder, survey, stream), *through_daemon(folder)]
                )
            print(f"{name} is done", file=sys.stderr)
    for figures in results.values():
        for label, starts in RATIOS.items():
            pair = [
                value
                for start in starts
                for key, value in figures.items()
                if key.startswith(start) and " / " not in key
            ]
            figures[label] = pair[0] / pair[1] if len(pair) == 2 else "-"
    labels = dict.fromkeys(label for figures in results.values() for label in figures)
    print_table(
        [["", *results], *([label, *(figures.get(label, "-") for figures in results.values())] for label in labels)]
    )


if __name__ == "__main__":
    main()
