"""The online pipeline for one site: `Tracker.step(scan)` gives a fix."""

import math

from kfdad.positioning import estimate
from kfdad.positioning.adaptation import Adaptation, Learned, as_if_changed
from kfdad.positioning.features import Array, Observation
from kfdad.positioning.matcher import CACHE_BYTES, Evidence, Matcher
from kfdad.positioning.model import Model
from kfdad.positioning.particles import ParticleFilter
from kfdad.positioning.rooms import RoomChoice
from kfdad.positioning.window import Window
from kfdad.records import Fix, Scan

# After a longer gap, such as a suspend, the laptop could be anywhere.
FORGET_AFTER_S = 60.0
_WALKING_M_S = 1.5
_WALKING_MOTION = 0.5
_MAX_ROOM_PROBABILITY = 0.99
# Even at rest the evidence wanders, and the particles must be free to follow it.
_RESTING_REACH_M = 2.5
# New networks appear all the time; past this share of a scan they suggest another building.
_USUAL_STRANGERS = 0.65


class Tracker:
    def __init__(self, model: Model, cache_bytes: int = CACHE_BYTES) -> None:
        settings = model.settings
        self.model = model
        self.matcher = Matcher(model, cache_bytes)
        self.adaptation = Adaptation(model)
        self._window = Window(len(model.bssids), settings.window_scans, settings.adaptive)
        self._filter = ParticleFilter(model.places, settings.particles, settings.memory)
        self._room = RoomChoice()
        floors = (model.floors[floor] if floor >= 0 else None for floor in model.places.floor.tolist())
        self._floor_of_room = dict(zip(model.places.room.tolist(), floors, strict=True))
        self.evidence: Evidence | None = None  # the latest, from which channels are chosen
        self.reset()

    def reset(self) -> None:
        """Forget where the laptop was. What was learned about the site stays."""
        self._window.reset()
        self._filter.reset()
        self._room.reset()
        self._fix = Fix(-math.inf, "unknown")
        self._levels: dict[str, float] | None = None
        self._rooms: Array | None = None
        self._coasting = self._was_walking = False

    @property
    def in_doubt(self) -> bool:
        """The last scan spoke against the last fix, and the next one will decide."""
        return self._coasting or self._room.in_doubt

    def step(self, scan: Scan) -> Fix:
        elapsed_s = scan.time - self._fix.time
        if not 0 <= elapsed_s <= FORGET_AFTER_S:
            self.reset()
        levels = scan.levels()
        if levels == self._levels:
            # A driver's cache, repeated: no new evidence, but a second vote for a room or for unknown.
            fix = Fix(scan.time, "unknown") if self._coasting else self._with_room(self._fix._replace(time=scan.time))
        else:
            fix = self._locate(scan, min(elapsed_s, FORGET_AFTER_S), self.model.settings.adaptive)
        self._levels = levels

        # One odd scan among good ones does not mean that the laptop has left.
        self._coasting = fix.state == "unknown" and self._fix.state == "located" and not self._coasting
        if fix.state == "unknown" and not self._coasting:
            self._filter.reset()
            self._room.reset()
            self._rooms = None
        self._fix = self._fix._replace(time=scan.time) if self._coasting else fix
        return self._fix

    def judge_alone(self, scan: Scan) -> Fix:
        """The fix for this scan if it were the first ever."""
        self.reset()
        self.adaptation.restore(Learned.nothing(self.model))
        return self._locate(scan, 0.0, learn=False)

    def _locate(self, scan: Scan, elapsed_s: float, learn: bool) -> Fix:
        seen = self._without_hotspots(self.adaptation.observe(scan))
        if not len(seen.aps):
            return Fix(scan.time, "unknown")
        self._was_walking = self._window.motion > _WALKING_MOTION
        averaged, limit = self._window.add(seen), self.model.settings.max_strangeness
        evidence = self.matcher.weigh(averaged)
        if learn:
            self.adaptation.learn(scan, seen, evidence)
        strangers = 1 - len(seen.aps) / len(scan.readings)
        if evidence.strangeness > limit and (excused := as_if_changed(averaged, evidence, strangers)):
            evidence = self.matcher.weigh(excused)
        self.evidence = evidence
        if evidence.strangeness + max(strangers - _USUAL_STRANGERS, 0) > limit:
            self._window.reset()
            return Fix(scan.time, "unknown")

        reach_m = _RESTING_REACH_M + _WALKING_M_S * elapsed_s * self._window.motion
        probability = self._filter.step(evidence.places, evidence.likelihood, reach_m)
        self._rooms = estimate.room_probabilities(self.model, evidence.places, probability)
        return self._with_room(self._with_point(Fix(scan.time, "located", site=self.model.site), evidence, probability))

    def _without_hotspots(self, seen: Observation) -> Observation:
        suspects = self.adaptation.suspects(seen)
        if not (len(suspects) and self.model.settings.adaptive):
            return seen
        rest = seen.without(suspects)
        return seen.without(self.adaptation.travellers(suspects, rest, self.matcher.weigh(rest)))

    def _with_point(self, fix: Fix, evidence: Evidence, probability: Array) -> Fix:
        model = self.model
        point = estimate.best_point(model, evidence.places, probability)
        if point is None:
            return fix
        x, y = round(point.point_m.real, 2), round(point.point_m.imag, 2)
        radius_m = round(estimate.radius_m(model.settings, point.spread_m, evidence.strangeness), 2)
        latitude, longitude = model.geo.to_degrees(x, y) if model.geo else (None, None)
        floor = model.floors[point.floor]
        return fix._replace(floor=floor, x=x, y=y, radius_m=radius_m, latitude=latitude, longitude=longitude)

    def _with_room(self, fix: Fix) -> Fix:
        if self._rooms is None:
            return fix
        room = self._room.step(self._rooms, self._window.fullness, self._was_walking)
        if room == len(self.model.rooms):
            return fix._replace(room=None, room_probability=None)
        floor = fix.floor or self._floor_of_room[room]
        return fix._replace(
            room=self.model.rooms[room],
            floor=floor,
            room_probability=round(min(float(self._rooms[room]), _MAX_ROOM_PROBABILITY), 3),
        )
