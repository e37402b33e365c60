"""whereami and scikit-learn's 3-NN, each set up in the way that makes it quickest."""

import json
import sys

import numpy as np
from sklearn.neighbors import KNeighborsRegressor
from whereami.pipeline import get_model, train_model

from fakes.services import percent
from kfdad.records import Fix


def _sample(scan):
    return {f"net {reading.bssid}": percent(reading.dbm) for reading in scan.readings}


class Whereami:
    def __init__(self, folder, survey, label, example):
        """It keeps every class at every node of its forest, so `label` must keep the classes few on a large site."""
        folder.mkdir()
        self._labels = numbers = {}
        for scan in survey:
            with (folder / f"place-{numbers.setdefault(label(scan.place), len(numbers))}.txt").open("a") as file:
                file.write(json.dumps(_sample(scan)) + "\n")
        train_model(str(folder))
        (folder / "current.loc.txt").write_text(json.dumps(_sample(example)) + "\n")
        self._model = get_model(str(folder))
        self.model_mb = (folder / "model.pkl").stat().st_size / 1e6
        self.cold_command = [
            sys.executable,
            "-c",
            f"import whereami; print(whereami.predict({str(folder)!r}, {str(folder)!r}))",
        ]

    def predict(self, scan):
        return self._model.predict([_sample(scan)])

    def rooms(self, scans):
        """Fixes, where its labels are rooms."""
        rooms = {f"place-{number}": room for room, number in self._labels.items()}
        answers = self._model.predict(list(map(_sample, scans)))
        return (Fix(scan.time, "located", room=rooms[label]) for scan, label in zip(scans, answers, strict=True))


class ThreeNeighbours:
    """On every scan of the survey or, many times quicker, on each place's mean."""

    def __init__(self, survey, means):
        self._index = {bssid: n for n, bssid in enumerate({each.bssid for scan in survey for each in scan.readings})}
        keys = [(scan.place, 0 if means else number) for number, scan in enumerate(survey)]
        rows = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        sums, counts = np.zeros((len(rows), len(self._index)), np.float32), np.zeros((len(rows), 1), np.float32)
        for key, scan in zip(keys, survey, strict=True):
            sums[rows[key]] += self._vector(scan)
            counts[rows[key]] += 1
        self._model = KNeighborsRegressor(3).fit(sums / counts, [(place.x or 0, place.y or 0) for place, _ in rows])

    def _vector(self, scan):
        vector = np.zeros(len(self._index), np.float32)
        for reading in scan.readings:
            if reading.bssid in self._index:
                vector[self._index[reading.bssid]] = reading.dbm + 105
        return vector

    def predict(self, scan):
        return self._model.predict(self._vector(scan)[None])
