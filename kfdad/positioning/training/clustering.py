"""Divide a survey's places into overlapping clusters."""

import numpy as np

from kfdad.positioning.features import TINY, Array, strength
from kfdad.positioning.model import Clusters, Fingerprints, Model, average, spans
from kfdad.positioning.settings import Settings
from kfdad.positioning.training.survey import Survey

_ITERATIONS = 10
# Two overlapping clusters cost more than one that is somewhat too large.
_WORTH_SPLITTING = 1.5


def _two_means(prints: Fingerprints, rng: np.random.Generator) -> Array:
    """Split in two by K-means on sparse rows of unit length; True marks one half."""
    row, count = prints.row_of_entry(), len(prints.place)
    ap = np.unique(prints.ap, return_inverse=True)[1]
    values = prints.presence / np.sqrt(np.bincount(row, prints.presence**2, count) + TINY)[row]
    half = rng.permutation(count) < count // 2
    for _ in range(_ITERATIONS):
        first, second = (np.bincount(ap, values * side[row]) / side.sum() for side in (half, ~half))
        nearer = np.bincount(row, values * (first - second)[ap], count) > (first @ first - second @ second) / 2
        if (nearer == half).all() or nearer.all() or not nearer.any():
            break
        half = nearer
    return half


def _cores(prints: Fingerprints, sizes: Array, max_size: int) -> list[Array]:
    """Bisecting K-means: unlike the plain kind it bounds each cluster, and so the time for a fix."""
    rng = np.random.default_rng(0)
    cores, pending = [], [np.arange(len(prints.place))]
    while pending:
        places = pending.pop()
        if len(places) == 1 or sizes[places].sum() <= max_size:
            cores.append(places)
        else:
            half = _two_means(prints.take(places), rng)
            pending += [places[half], places[~half]]
    return cores


def _clusters(fingerprints: Fingerprints, ap_count: int, settings: Settings) -> Clusters:
    prints = average(fingerprints, fingerprints.place)
    prints = prints._replace(presence=prints.presence * strength(prints.dbm, settings.power))
    sizes = np.bincount(fingerprints.place)
    small = len(fingerprints.place) <= settings.cluster_fingerprints * _WORTH_SPLITTING
    cores = [np.arange(len(sizes))] if small else _cores(prints, sizes, settings.core_fingerprints)

    row = prints.row_of_entry()
    totals = np.bincount(row, prints.presence, len(sizes))
    # The table on its side, so that a core is compared only with the places that share an access point with it.
    ap_start, order = prints.by_access_point(ap_count)
    core_of_place = np.zeros(len(sizes), np.int32)
    centroids = np.zeros((ap_count, len(cores)), np.float32)
    members = []
    for number, core in enumerate(cores):
        own = prints.take(core)
        centroid = np.bincount(own.ap, own.presence, ap_count) / len(core)
        centroids[:, number], core_of_place[core] = centroid, number
        # Surround the core with the most similar places, so that its edge is not the projector's.
        entries = order[spans(ap_start, centroid.nonzero()[0])[1]]
        overlaps = np.minimum(prints.presence[entries], centroid[prints.ap[entries]])
        shared = np.bincount(row[entries], overlaps, len(sizes))
        similarity = shared / (totals + centroid.sum() + TINY)
        similarity[core] = np.inf
        nearest = np.argsort(-similarity, kind="stable")
        fitting = np.searchsorted(np.cumsum(sizes[nearest]), settings.cluster_fingerprints, "right")
        members.append(np.sort(nearest[: max(len(core), int(fitting))]))
    return Clusters(centroids, core_of_place, np.cumsum([0, *map(len, members)]), np.concatenate(members))


def build_model(survey: Survey, settings: Settings) -> Model:
    fingerprints = survey.fingerprints(settings.fingerprints_per_place)
    clusters = _clusters(fingerprints, len(survey.bssids), settings)
    return Model(
        sites=survey.sites,
        settings=settings,
        bssids=survey.bssids,
        floors=survey.floors,
        rooms=survey.rooms,
        networks=survey.networks,
        places=survey.places,
        fingerprints=fingerprints,
        clusters=clusters,
        anchors=survey.anchors(),
        travellers=survey.travellers,
    )
