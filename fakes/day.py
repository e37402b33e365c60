"""The real schedule and tracker on a simulated clock, so that an hour takes a moment."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fakes.building import Laptop
from fakes.nl80211 import SWEEP_MHZ
from kfdad.positioning.model import Model
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.radio.channels import dwell_s, telling_channels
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
    tracker, schedule, now_s, start = Tracker(model), Schedule(), 0.0, laptop.time
    schedule.on_battery = on_battery
    while (started_s := max(now_s, schedule.due_s)) < duration_s:
        budget_s = schedule.budget_s(started_s)
        channels = telling_channels(tracker.reasoning, budget_s) if budget_s else None
        now_s = started_s + sum(map(dwell_s, channels or SWEEP_MHZ))
        fix = tracker.step(laptop.scan(place_at(started_s), start + now_s - laptop.time, channels))
        schedule.scanned(started_s, now_s, fix, channels is None, tracker.in_doubt)
        yield Step(now_s, now_s - started_s, fix)
