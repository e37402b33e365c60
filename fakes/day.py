"""The real schedule and tracker on a simulated clock, so that an hour takes a moment."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fakes.building import Laptop
from fakes.nl80211 import SWEEP_MHZ
from kfdad.positioning.channels import dwell_s
from kfdad.positioning.locator import Locator
from kfdad.positioning.model import Model
from kfdad.positioning.tracker import Tracker
from kfdad.radio.schedule import Schedule
from kfdad.records import Fix, Place

SWEEP_S = sum(map(dwell_s, SWEEP_MHZ))


class Step(NamedTuple):
    ended_s: float
    off_channel_s: float
    fix: Fix


def listen(
    model: Model, laptop: Laptop, place_at: Callable[[float], Place], duration_s: float, on_battery: bool = False
) -> Iterator[Step]:
    locator, schedule, now_s, start = Locator(), Schedule(), 0.0, laptop.time
    locator.trackers[0], schedule.on_battery = Tracker(model), on_battery
    while (started_s := max(now_s, schedule.due_s)) < duration_s:
        budget_s = schedule.budget_s(started_s)
        channels = locator.channels(budget_s) if budget_s else None
        now_s = started_s + sum(map(dwell_s, channels or SWEEP_MHZ))
        fix = locator.step(laptop.scan(place_at(started_s), start + now_s - laptop.time, channels))
        schedule.scanned(started_s, now_s, fix, channels is None, locator.in_doubt)
        yield Step(now_s, now_s - started_s, fix)
