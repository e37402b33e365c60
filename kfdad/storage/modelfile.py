"""Model files, and the files of what a tracker has learned. Both can be rebuilt from a survey."""

import dataclasses
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kfdad.errors import InputError
from kfdad.positioning.adaptation import Learned
from kfdad.positioning.features import Array
from kfdad.positioning.geo import Anchor, GeoReference
from kfdad.positioning.model import Clusters, Fingerprints, Model, Places
from kfdad.positioning.settings import MAX_CLUSTER_FINGERPRINTS, Settings
from kfdad.storage import fields
from kfdad.storage.arrays import UNREADABLE, load_arrays, require, save_arrays, within

# Raise it whenever the same arrays would come to mean something else: daemons then retrain.
VERSION = 1
_PARTS: dict[str, Any] = {"places": Places, "fingerprints": Fingerprints, "clusters": Clusters}


class ModelFile(NamedTuple):
    model: Model
    source: str  # tells one survey and configuration from another
    findings: dict[str, Any]


def save_model(path: Path, saved: ModelFile) -> None:
    model = saved.model
    header = {name: getattr(model, name) for name in ("site", "bssids", "floors", "rooms", "geo")}
    header.update(version=VERSION, settings=vars(model.settings), source=saved.source, findings=saved.findings)
    arrays = {f"{part}.{name}": array for part in _PARTS for name, array in getattr(model, part)._asdict().items()}
    save_arrays(path, header, {**arrays, "ap_mhz": model.ap_mhz})


def load_model(path: Path) -> ModelFile:
    with path.open("rb") as file:
        try:
            header, arrays = load_arrays(file)
            if header["version"] != VERSION:
                raise ValueError("another version of kfdad made it")
            return ModelFile(_model(header, arrays), str(header["source"]), dict(header["findings"]))
        except (*UNREADABLE, InputError) as error:
            raise InputError(
                f"{path}: this is no model, or it is damaged or truncated ({error}); make it again with `kfdad train`"
            ) from None


def _model(header: dict[str, Any], arrays: dict[str, Array]) -> Model:
    places, prints, clusters = (
        kind(*(arrays[f"{part}.{name}"] for name in kind._fields)) for part, kind in _PARTS.items()
    )
    bssids, floors, rooms = (
        tuple(fields.name(each, key) for each in header[key]) for key in ("bssids", "floors", "rooms")
    )
    geo = GeoReference(*(Anchor(*map(float, anchor)) for anchor in header["geo"])) if header["geo"] else None
    settings = Settings(**header["settings"])
    site = fields.name(header["site"], "site")
    model = Model(site, settings, bssids, floors, rooms, arrays["ap_mhz"], places, prints, clusters, geo)
    _check(model)
    return model


def _is_partition(start: Array, total: int, smallest: int) -> bool:
    ends_right = within(start, (len(start),), "i") and len(start) > 1 and start[0] == 0 and start[-1] == total
    return bool(ends_right and (np.diff(start) >= smallest).all())


def _check(model: Model) -> None:
    """Everything that the tracker relies on without looking."""
    places, prints, clusters = model.places, model.fingerprints, model.clusters
    aps, count, entries = len(model.bssids), (len(places.floor),), (len(prints.ap),)
    if model.geo:
        model.geo.check()
    require(within(model.ap_mhz, (aps,), "i", 0) and len(set(model.bssids)) == aps, "access points")
    require(within(places.floor, count, "i", -1, len(model.floors)), "floors")
    require(within(places.room, count, "i", -1, len(model.rooms)), "rooms")
    require(places.point_m.shape == count and places.point_m.dtype.kind == "c", "places")
    near = np.abs(places.point_m) < 2 * fields.MAX_COORDINATE_M
    require(np.where(np.isnan(places.point_m), places.room >= 0, near & (places.floor >= 0)).all(), "places")
    require(_is_partition(prints.start, len(prints.ap), 0) and within(prints.ap, entries, "i", 0, aps), "fingerprints")
    require(within(prints.dbm, entries, "f", fields.MIN_DBM - 1, 1) and len(prints.ap), "levels")
    require(within(prints.presence, entries, "f", 0, 1.01), "levels")
    require(within(prints.place, (len(prints.start) - 1,), "i", 0, count[0]), "fingerprints")
    sizes = np.bincount(prints.place, minlength=count[0])
    require(sizes.all() and _is_partition(clusters.start, len(clusters.members), 1), "clusters")
    require(within(clusters.centroids, (aps, len(clusters.start) - 1), "f", 0, 10), "centroids")
    require(within(clusters.members, (len(clusters.members),), "i", 0, count[0]), "clusters")
    for members in np.split(clusters.members, clusters.start[1:-1]):
        require((np.diff(members) > 0).all() and sizes[members].sum() <= MAX_CLUSTER_FINGERPRINTS, "clusters")


def save_learned(path: Path, learned: Learned, source: str) -> None:
    arrays = {name: value for name, value in vars(learned).items() if isinstance(value, np.ndarray)}
    numbers = {name: value for name, value in vars(learned).items() if name not in arrays}
    save_arrays(path, {"version": VERSION, "source": source, "numbers": numbers}, arrays)
    os.utime(path, (0, 0))  # its date would tell when the laptop was last at the site


def load_learned(path: Path, saved: ModelFile) -> Learned:
    """What was learned against this very model, or else nothing: it is soon learned again."""
    nothing = Learned.nothing(saved.model)
    try:
        with path.open("rb") as file:
            header, arrays = load_arrays(file)
        require(header["version"] == VERSION and header["source"] == saved.source, "versions")
        return dataclasses.replace(nothing, **(header["numbers"] | arrays))
    except (*UNREADABLE, InputError):
        return nothing
