"""What the scan schedule costs in time off the home channel, in delay, and in error."""

from statistics import fmean

from benchmarks.common import arguments, print_table, public_set
from fakes.building import Laptop
from fakes.day import SWEEP_S, listen
from kfdad.evaluation.metrics import Outcome
from kfdad.positioning.tracking.matcher import BATCH_CACHE_BYTES
from kfdad.positioning.tracking.tracker import FORGET_AFTER_S, Tracker
from kfdad.radio.channels import telling_channels
from kfdad.radio.schedule import MOVING_BUDGET_S
from tests.support import FLAT, flat_model, trained

PLACES = [room.place() for room in FLAT.rooms.values()]


def still_hour(on_battery):
    """As a share of a sweep every 10 s, for each room."""
    hours = (listen(flat_model(), Laptop(FLAT, 1), lambda _, place=place: place, 3600, on_battery) for place in PLACES)
    return [sum(step.off_channel_s for step in hour) / (360 * SWEEP_S) for hour in hours]


def delay_s(start, end, moved_s):
    steps = listen(flat_model(), Laptop(FLAT, moved_s), lambda now_s: start if now_s < moved_s else end, moved_s + 300)
    return next(step.ended_s for step in steps if step.ended_s > moved_s and step.fix.room == end.room) - moved_s


def on_chosen_channels(model, scans, budget_s):
    """The mean error, the share located, and the mean number of channels. Each walk starts with a sweep."""
    tracker, outcomes, counts, before = Tracker(model, cache_bytes=BATCH_CACHE_BYTES), [], [], None
    for scan in scans:
        tracking = budget_s and before and before.state == "located" and scan.time - before.time < FORGET_AFTER_S
        if channels := telling_channels(tracker.reasoning, budget_s) if tracking else None:
            heard = tuple(reading for reading in scan.readings if reading.mhz in channels)
            scan = scan._replace(readings=heard, channels_mhz=channels)
            counts.append(len(channels))
        outcomes.append(Outcome(before := tracker.step(scan), scan.place))
    errors_m = [each.error_m for each in outcomes if each.error_m is not None]
    return fmean(errors_m), len(errors_m) / len(outcomes), fmean(counts or [0])


def main():
    options = arguments(__doc__)
    moves = [(start, end) for start in PLACES for end in PLACES if start != end]
    delays_s = [delay_s(*move, 1200 + number) for number, move in enumerate(moves)]
    rows = [
        [
            "Off-channel time in a still hour, against a sweep every 10 s: on mains",
            *(f(still_hour(False)) for f in (fmean, max)),
        ],
        ["The same, on battery", *(f(still_hour(True)) for f in (fmean, max))],
        ["Seconds from a move after a long rest to the right room", fmean(delays_s), max(delays_s)],
    ]
    print_table([["Simulated flat", "mean", "worst"], *rows])
    rows = []
    for name in ("mall-f1", "mall-f4"):
        if found := public_set(options.data, name):
            model = trained(found[0])
            (full_m, *_), (chosen_m, located, count) = (
                on_chosen_channels(model, found[1], each) for each in (None, MOVING_BUDGET_S)
            )
            rows.append([name, full_m, chosen_m, chosen_m / full_m, located, count])
    print_table([["Walks", "error with sweeps (m)", "with chosen channels", "ratio", "located", "channels"], *rows])


if __name__ == "__main__":
    main()
