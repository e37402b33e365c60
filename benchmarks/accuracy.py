"""Accuracy on public surveys: as they are, and with a weaker card, replaced access points, or less of the survey."""

import multiprocessing
import zlib
from dataclasses import replace
from statistics import fmean, geometric_mean, median

from benchmarks.common import arguments, print_table, public_set
from kfdad.evaluation.baselines import Neighbours
from kfdad.evaluation.experiment import judged, single
from kfdad.evaluation.metrics import errors_m, summarise
from kfdad.positioning.training.clustering import build_model
from kfdad.positioning.tracking.matcher import BATCH_CACHE_BYTES
from kfdad.positioning.training.survey import tabulate
from kfdad.positioning.tracking.tracker import Tracker
from tests.support import trained


def weaker_card(scan):
    """8 dB weaker, and deaf below -90 dBm."""
    return scan._replace(readings=tuple(r._replace(dbm=r.dbm - 8) for r in scan.readings if r.dbm >= -82))


def new_routers(scan):
    """Three routers in ten have been replaced, each with all its networks."""
    swapped = (
        r._replace(bssid=f"new {r.bssid}") if zlib.crc32(r.bssid[:14].encode()) % 10 < 3 else r for r in scan.readings
    )
    return scan._replace(readings=tuple(swapped))


def every_second(survey):
    """Every second point of a standing survey, or else every second visit."""
    standing = survey[0].place.x is not None and len({(s.visit, s.place) for s in survey}) == len(
        {s.visit for s in survey}
    )
    units = [scan.place if standing else scan.visit for scan in survey]
    order = {unit: number for number, unit in enumerate(dict.fromkeys(units))}
    return [scan for scan, unit in zip(survey, units, strict=True) if order[unit] % 2 == 0]


def tracked(model, scans):
    scans = [scan for scan in scans if scan.readings]
    return judged(map(Tracker(model, BATCH_CACHE_BYTES).step, scans), scans)


def unsurveyed(survey, test):
    """With the top floor, or every fourth room, left out: the share unknown there, and located elsewhere."""
    areas = sorted({scan.place.floor or scan.place.room for scan in survey})
    if len(areas) < 2:
        return {}
    missing = areas[-1:] if survey[0].place.floor else areas[::4]
    outcomes = tracked(trained([scan for scan in survey if (scan.place.floor or scan.place.room) not in missing]), test)
    found = [((truth.floor or truth.room) in missing, fix.state == "located") for fix, truth in outcomes]
    return {
        "unknown there": fmean(not located for outside, located in found if outside),
        "located elsewhere": fmean(located for outside, located in found if not outside),
    }


def measure(data, name):
    survey, test = public_set(data, name)
    model, neighbours = trained(survey), Neighbours(survey)
    outcomes = tracked(model, test)
    figures = {key: value for key, value in summarise(outcomes).items() if "_m" not in key} | unsurveyed(survey, test)
    if "room" in figures:
        return figures | {"RADAR's room": summarise(judged(neighbours.radar(test), test))["room"]}
    radar_m = fmean(errors_m(judged(neighbours.radar(test), test)))

    def ratio(results):
        """A scan that is not located costs twice RADAR's mean error."""
        return fmean(2 if each.error_m is None else each.error_m / radar_m for each in results)

    figures |= {
        "RADAR (m)": radar_m,
        "kfdad (m)": ratio(outcomes) * radar_m,
        "weighted k-NN": ratio(judged(neighbours.weighted(test), test)),
        "single": ratio(judged(single(model, test), test)),
        "tracked": ratio(outcomes),
        "radius": median(fix.radius_m for fix, _ in outcomes if fix.radius_m) / radar_m,
        "weaker card": ratio(tracked(model, map(weaker_card, test))),
        "new routers": ratio(tracked(model, map(new_routers, test))),
        "half the survey": ratio(tracked(trained(every_second(survey)), test)),
    }
    whole = build_model(tabulate(survey, 1.0), "site", replace(model.settings, cluster_fingerprints=3000))
    if whole.clusters.centroids.shape[1] == 1 < model.clusters.centroids.shape[1]:
        figures["clustered / whole"] = figures["single"] / ratio(judged(single(whole, test), test))
    return figures


def main():
    data = arguments(__doc__).data
    names = sorted(path.parent.name for path in data.glob("*/survey.jsonl.gz"))
    if not names:
        raise SystemExit(f"{data} has no SET/survey.jsonl.gz; docs/accuracy.md says where to get the sets")
    with multiprocessing.Pool(2) as pool:
        results = dict(zip(names, pool.starmap(measure, [(data, name) for name in names], 1), strict=True))
    for mean, columns in (
        (geometric_mean, ["RADAR (m)", "kfdad (m)", "weighted k-NN", "single", "tracked", "radius"]),
        (geometric_mean, ["weaker card", "new routers", "half the survey", "clustered / whole"]),
        (fmean, ["located", "floor", "in_radius", "room", "RADAR's room", "unknown there", "located elsewhere"]),
    ):
        rows = [
            [name, *(each.get(key, "") for key in columns)] for name, each in results.items() if each.keys() & columns
        ]
        values = [[each[key] for each in results.values() if key in each] for key in columns]
        print_table(
            [
                ["set", *columns],
                *rows,
                [mean.__name__.replace("_", " ").lstrip("f"), *(mean(v) if v else "" for v in values)],
            ]
        )


if __name__ == "__main__":
    main()
