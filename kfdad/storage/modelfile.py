"""Model files. They can be rebuilt from a survey."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kfdad import fields
from kfdad.errors import InputError
from kfdad.geo import Anchor, GeoReference
from kfdad.positioning.features import Array
from kfdad.positioning.model import Anchors, Clusters, Fingerprints, Label, Model, Networks, Places
from kfdad.positioning.settings import MAX_CLUSTER_FINGERPRINTS, Settings
from kfdad.records import decoded, plain
from kfdad.reports import Findings
from kfdad.storage.arrays import UNREADABLE, load_arrays, require, save_arrays, within

# Raise it whenever the same arrays would come to mean something else: daemons then retrain.
VERSION = 2
_NAMES = ("bssids", "floors", "rooms", "travellers")
_PARTS: dict[str, Any] = {
    "networks": Networks,
    "places": Places,
    "fingerprints": Fingerprints,
    "clusters": Clusters,
    "anchors": Anchors,
}


class ModelFile(NamedTuple):
    model: Model
    source: str  # tells one survey and configuration from another
    findings: list[Findings]  # for each site


def save_model(path: Path, saved: ModelFile) -> None:
    model = saved.model
    header = {name: getattr(model, name) for name in ("sites", *_NAMES)}
    header.update(version=VERSION, settings=vars(model.settings), source=saved.source, findings=plain(saved.findings))
    arrays = {f"{part}.{name}": array for part in _PARTS for name, array in getattr(model, part)._asdict().items()}
    save_arrays(path, header, arrays)


def load_model(path: Path) -> ModelFile:
    with path.open("rb") as file:
        try:
            header, arrays = load_arrays(file)
            if header["version"] != VERSION:
                raise InputError(f"{path}: another version of kfdad made this model; make it again with `kfdad train`")
            with fields.at(f"{path}: this model is damaged; make it again with `kfdad train`"):
                findings = decoded(list[Findings], header["findings"])
                return ModelFile(_model(header, arrays), str(header["source"]), findings)
        except UNREADABLE as error:
            raise InputError(
                f"{path}: this is no model, or it is damaged or truncated ({error}); make it again with `kfdad train`"
            ) from None


def _label(name: object, anchors: Any, ignored_names: Any) -> Label:
    geo = GeoReference(*(Anchor(*map(float, anchor)) for anchor in anchors)) if anchors else None
    if geo:
        geo.check()
    return Label(fields.name(name, "site"), geo, tuple(fields.name(each, "a network") for each in ignored_names))


def _model(header: dict[str, Any], arrays: dict[str, Array]) -> Model:
    parts: dict[str, Any] = {key: tuple(fields.name(each, key) for each in header[key]) for key in _NAMES}
    parts |= {part: kind(*(arrays[f"{part}.{name}"] for name in kind._fields)) for part, kind in _PARTS.items()}
    settings = Settings.from_json(header["settings"])
    model = Model(tuple(_label(*each) for each in header["sites"]), settings, **parts)
    _check(model)
    return model


def _is_partition(start: Array, total: int, smallest: int) -> bool:
    ends_right = within(start, (len(start),), "i") and len(start) > 1 and start[0] == 0 and start[-1] == total
    return bool(ends_right and (np.diff(start) >= smallest).all())


def _check(model: Model) -> None:
    """Everything that the tracker relies on without looking."""
    places, prints, clusters = model.places, model.fingerprints, model.clusters
    aps, count, entries = len(model.bssids), (len(places.floor),), (len(prints.ap),)
    mhz, router, *lives_s, gone_chance = model.networks
    require(within(mhz, (aps,), "i", 0) and within(router, (aps,), "i", 0, aps), "access points")
    require(len(set(model.bssids)) == aps and all(each.shape == (aps,) for each in lives_s), "access points")
    require(within(gone_chance, (aps,), "f", 0, np.nextafter(1, 2)), "access points")
    require(within(places.site, count, "i", 0, len(model.sites)), "sites")
    require(within(prints.time_s, prints.place.shape, "f") and prints.time_s.ndim == 1, "times")
    key, anchored = model.anchors
    require(within(key, (len(key),), "i") and within(anchored, key.shape, "i", 0, count[0]), "anchors")
    require(len(np.unique(anchored)) == count[0], "anchors")
    require(within(clusters.core, count, "i", 0, len(clusters.start) - 1), "clusters")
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
