"""Enter and leave on real rooms: the real engine, through the moves of southcourt and the long stays of selby."""

import itertools
from statistics import fmean, median

from benchmarks.common import arguments, print_table
from benchmarks.sets import find_sets
from fakes.surveyed import trained
from kfdad.engine import messages as m
from kfdad.engine.engine import Engine
from kfdad.engine.policy import Replayed
from kfdad.positioning.tracking.site import Site
from kfdad.positioning.tracking.tracker import FORGET_AFTER_S
from kfdad.records import Event


def events_by_scan(model, scans):
    now = m.Now(0, 0, 0)
    engine = Engine(Replayed(), now)
    engine.handle(m.SitesSet([Site(model)]), now)
    engine.handle(m.ListenerCame(0), now)
    for scan in scans:
        told = [each.news for each in engine.handle(m.ScanEnded(scan), now) if isinstance(each, m.Tell)]
        yield [news for news in told if isinstance(news, Event) and news.kind == "room"]


def stays(pairs):
    """Runs of scans in one room, with no gap, and whether each follows the last with no gap."""
    run = []
    for scan, events in pairs:
        unbroken = bool(run) and scan.time - run[-1][0].time <= FORGET_AFTER_S
        if run and not (unbroken and scan.place.room == run[-1][0].place.room):
            yield run, unbroken
            run = []
        run.append((scan, events))
    yield run, False


def measure(model, scans):
    """A move has fired if its room is entered before the next move. A leave is false if it names the present room."""
    found = list(stays(zip(scans, events_by_scan(model, scans), strict=True)))
    delays_s, lefts, moves = [], 0, 0
    for (before, unbroken), (stay, _) in itertools.pairwise(found):
        old, room = before[0][0].place.room, stay[0][0].place.room
        if unbroken and room in model.rooms:
            moves += 1
            happened = [(scan.time, event.change, event.name) for scan, events in stay for event in events]
            delays_s += [time - stay[0][0].time for time, *what in happened if what == ["enter", room]][:1]
            lefts += any(what == ["leave", old] for _, *what in happened)
    learned = [stay for stay, _ in found if stay[0][0].place.room in model.rooms]
    hours = sum(stay[-1][0].time - stay[0][0].time for stay in learned) / 3600
    observed = [
        (scan.place.room, event) for stay in learned for scan, events in stay for event in events if event.observed
    ]
    false_leaves = sum(event.change == "leave" and event.name == room for room, event in observed)
    false_enters = sum(event.change == "enter" and event.name != room for room, event in observed)
    timing = [len(delays_s) / moves, lefts / moves, median(delays_s), fmean(delays_s)] if delays_s else ["-"] * 4
    return [moves, *timing, hours, false_leaves / hours, false_enters / hours]


def main():
    sets = find_sets(arguments(__doc__).data / "rooms", ["southcourt", "selby", "campus-flat", "utt"])
    header = [
        "Set",
        "moves",
        "entered",
        "left",
        "median delay (s)",
        "mean",
        "hours",
        "false leaves an hour",
        "false enters",
    ]
    print_table([header, *([each.name, *measure(trained(each.survey), each.test)] for each in sets)])


if __name__ == "__main__":
    main()
