"""What listening costs in time off the home channel, in delay and in error: the real engine, on a simulated clock."""

import itertools
import json
import math
import multiprocessing
from statistics import fmean, median

from benchmarks.common import arguments, print_table, public_set
from fakes.building import Laptop
from fakes.day import Day, Level
from fakes.drivers import DRIVERS, PLAIN, SWEEP_S
from fakes.surveyed import FLAT, flat_model, trained
from kfdad.engine.channels import telling_channels
from kfdad.engine.schedule import MOVING_BUDGET_S
from kfdad.evaluation.metrics import Outcome
from kfdad.positioning.tracking.matcher import BATCH_CACHE_BYTES
from kfdad.positioning.tracking.tracker import FORGET_AFTER_S, Tracker

PLACES = [room.place() for room in FLAT.rooms.values()]
# Runs take turns with these. They span the range of the public homes, as `stray_share` shows.
NOISES_DB = (2.0, 3.0, 4.0, 5.0, 5.5)


def stray_share(noise_db):
    """How often the mean of two readings, 3 s apart as real scans are, is 6 dB from the median of the six before."""
    level = Level(noise_db, 0)
    levels = [level.dbm(-50, 3.0 * step) for step in range(20_000)]
    return fmean(abs(fmean(levels[at : at + 2]) - median(levels[at - 6 : at])) >= 6 for at in range(6, len(levels) - 1))


def runs(cases):
    """Each case under each noise, with a seed of its own."""
    return [(case, noise_db, seed) for seed, (case, noise_db) in enumerate(itertools.product(cases, NOISES_DB), 1)]


def still_hour(place, seed, **options):
    """As a share of a sweep every 10 s."""
    day = Day(flat_model(), Laptop(FLAT, seed), lambda _: place, **options).run(3600)
    return sum(scan.away_s for scan in day.scans) / (360 * SWEEP_S)


def right_after_s(day, room, from_s):
    while not (right_s := [time_s for time_s, fix in day.fixes() if time_s > from_s and fix.room == room]):
        if day.run(max(day.now_s, from_s) + 60).now_s > from_s + 600:
            return math.inf
    return right_s[0] - from_s


def move_s(start, end, seed, **options):
    moved_s = 600 + 1.37 * seed
    day = Day(flat_model(), Laptop(FLAT, seed), lambda now_s: start if now_s < moved_s else end, **options)
    return right_after_s(day, end.room, moved_s)


def first_fix(place, seed, driver, noise_db, **options):
    """As a share of one sweep of this driver."""
    day = Day(flat_model(), Laptop(FLAT, seed), lambda _: place, driver, noise_db, **options)
    return right_after_s(day, place.room, 0) / driver.took_s(None, noise_db is not None)


def busy_share_at_a_walk(**options):
    def place_at(now_s):
        return FLAT.at(7 + 6 * math.cos(now_s / 6), 4.5 + 3.5 * math.sin(now_s / 6))

    day = Day(flat_model(), Laptop(FLAT, 1), place_at, **options).run(600)
    return sum(scan.ended_s - scan.started_s for scan in day.scans[:-1]) / day.scans[-1].started_s


def measure(driver, connected=True, on_battery=False):
    def options(noise_db):
        return {"driver": driver, "noise_db": noise_db if connected else None, "on_battery": on_battery}

    moves_s = [move_s(*move, seed, **options(noise)) for move, noise, seed in runs(itertools.permutations(PLACES, 2))]
    spots = [room.place(across, up) for room in FLAT.rooms.values() for across in (0.3, 0.7) for up in (0.3, 0.7)]
    return {
        "move_s": fmean(moves_s),
        "worst_move_s": max(moves_s),
        "off_channel": fmean(still_hour(place, seed, **options(noise)) for place, noise, seed in runs(PLACES)),
        "first_fix": fmean(first_fix(place, seed, **options(noise)) for place, noise, seed in runs(PLACES + spots)),
        "at_home_walking": 1 - busy_share_at_a_walk(**options(NOISES_DB[2])),
    }


def on_chosen_channels(model, scans, budget_s):
    """The mean error, the share located, and the mean number of channels. Each walk starts with a sweep."""
    tracker, outcomes, counts, before = Tracker(model, cache_bytes=BATCH_CACHE_BYTES), [], [], None
    for scan in scans:
        tracking = budget_s and before and before.state == "located" and scan.time - before.time < FORGET_AFTER_S
        latest = tracker.reasoning if tracking else None
        if channels := latest and telling_channels(latest.site, latest.evidence, budget_s):
            heard = tuple(reading for reading in scan.readings if reading.mhz in channels)
            scan = scan._replace(readings=heard, channels_mhz=channels)
            counts.append(len(channels))
        outcomes.append(Outcome(before := tracker.step(scan), scan.place))
    errors_m = [each.error_m for each in outcomes if each.error_m is not None]
    return fmean(errors_m), len(errors_m) / len(outcomes), fmean(counts or [0])


def real_walks(data):
    rows = []
    for name in ("mall-f1", "mall-f4"):
        if found := public_set(data, name):
            model = trained(found[0])
            (full_m, *_), (chosen_m, located, count) = (
                on_chosen_channels(model, found[1], each) for each in (None, MOVING_BUDGET_S)
            )
            rows.append([name, full_m, chosen_m, chosen_m / full_m, located, count])
    print_table([["Walks", "error with sweeps (m)", "with chosen channels", "ratio", "located", "channels"], *rows])


def main():
    options = arguments(__doc__, json={"action": "store_true"})
    cases = {driver.name: (driver,) for driver in DRIVERS}
    others = {"disconnected": (PLAIN, False), "on battery": (PLAIN, True, True)}
    flat_model()
    with multiprocessing.Pool() as pool:
        results = dict(zip(cases | others, pool.starmap(measure, (cases | others).values(), 1), strict=True))
    strays = [stray_share(noise_db) for noise_db in NOISES_DB]
    if options.json:
        drivers = {name: results[name] for name in cases}
        print(
            json.dumps(
                {
                    **results[PLAIN.name],
                    "drivers": drivers,
                    **{name: results[name] for name in others},
                    "strays": strays,
                }
            )
        )
        return
    print_table([["Simulated flat", *results[PLAIN.name]], *([name, *row.values()] for name, row in results.items())])
    print(f"\nAt rest the simulated level strays in {', '.join(f'{each:.0%}' for each in strays)} of checks.")
    real_walks(options.data)


if __name__ == "__main__":
    main()
