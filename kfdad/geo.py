"""Between a site's metres and latitude and longitude."""

import math
from typing import NamedTuple

from kfdad.errors import InputError

# WGS 84. Over a building the ellipsoid is flat to within millimetres.
_EQUATOR_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669437999014
_MIN_BASELINE_M = 1.0
# Web Mercator metres are twice too long at 60 degrees; a typing slip is far more.
_MAX_SCALE_ERROR = 3.0
# A plan and an aerial picture agree within about this share, and each corner is found to within a metre or so.
_LIKELY_SCALE_ERROR, _SLOPPY_M = 0.1, 1.5
# Clocks keep within about this many degrees of the sun, western China's and Spain's summers included.
_TIME_ZONE_DEG = 45.0


class Anchor(NamedTuple):
    x: float
    y: float
    latitude: float
    longitude: float


def _metres_per_degree(latitude: float) -> tuple[float, float]:
    """Eastward and northward."""
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
    east_m = _EQUATOR_RADIUS_M * math.cos(math.radians(latitude)) / flattening**0.5
    north_m = _EQUATOR_RADIUS_M * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    return math.radians(east_m), math.radians(north_m)


def _wrapped(longitude: float) -> float:
    return (longitude + 180) % 360 - 180


def _east_north_m(latitude: float, longitude: float, origin: Anchor) -> complex:
    east_m, north_m = _metres_per_degree(origin.latitude)
    return complex(_wrapped(longitude - origin.longitude) * east_m, (latitude - origin.latitude) * north_m)


class GeoReference(NamedTuple):
    """Two anchors, which fix a site's position, turn and scale."""

    first: Anchor
    second: Anchor

    def _baselines_m(self) -> tuple[complex, complex]:
        on_plan = complex(self.second.x - self.first.x, self.second.y - self.first.y)
        return on_plan, _east_north_m(self.second.latitude, self.second.longitude, self.first)

    def check(self) -> None:
        if not all(abs(anchor.latitude) < 90 and abs(anchor.longitude) <= 180 for anchor in self):
            raise InputError("latitude must be between -90 and 90, and longitude between -180 and 180")
        on_plan_m, on_earth_m = map(abs, self._baselines_m())
        if not _MIN_BASELINE_M <= on_plan_m < math.inf:
            raise InputError("the two points are too close together; choose opposite corners")
        if not 1 / _MAX_SCALE_ERROR < on_earth_m / on_plan_m < _MAX_SCALE_ERROR:
            raise InputError(
                f"the points are {on_plan_m:.1f} m apart on the plan but {on_earth_m:.1f} m apart"
                " on Earth; check the latitudes, the longitudes and the plan's scale"
            )

    def __str__(self) -> str:
        (_, _, latitude, longitude), (on_plan_m, on_earth_m) = self.first, map(abs, self._baselines_m())
        where = f"{abs(latitude):.5f}° {'NS'[latitude < 0]}, {abs(longitude):.5f}° {'EW'[longitude < 0]}"
        return f"{where}, with {on_plan_m:.1f} m on the plan as {on_earth_m:.1f} m on Earth"

    def _misfit(self) -> float:
        on_plan_m, on_earth_m = map(abs, self._baselines_m())
        return abs(on_earth_m - on_plan_m) / (on_plan_m + _SLOPPY_M / _LIKELY_SCALE_ERROR)

    def doubt(self, utc_offset_h: float) -> str | None:
        """What makes it look like a slip, if anything does."""
        swapped = GeoReference(*(Anchor(x, y, longitude, latitude) for x, y, latitude, longitude in self))
        if abs(swapped.first.latitude) < 90:
            own, other = (abs(_wrapped(each.first.longitude - 15 * utc_offset_h)) for each in (self, swapped))
            fits_better = swapped._misfit() + _LIKELY_SCALE_ERROR / 2 < self._misfit()
            if swapped._misfit() < _LIKELY_SCALE_ERROR and (fits_better or other < _TIME_ZONE_DEG < own):
                return f"that is at {self}; latitude and longitude may be swapped"
        return (
            f"that is at {self}; check the points and the plan's scale"
            if self._misfit() > _LIKELY_SCALE_ERROR
            else None
        )

    def to_metres(self, latitude: float, longitude: float) -> tuple[float, float]:
        on_plan, on_earth = self._baselines_m()
        offset_m = _east_north_m(latitude, longitude, self.first) * on_plan / on_earth
        return round(self.first.x + offset_m.real, 2), round(self.first.y + offset_m.imag, 2)

    @classmethod
    def around(cls, latitude: float, longitude: float) -> "GeoReference":
        """Metres east and north of a round origin, so that all files of one building agree."""
        origin = Anchor(0, 0, round(latitude, 1), round(longitude, 1))
        north = origin.latitude + 0.001
        return cls(origin, Anchor(0, _east_north_m(north, origin.longitude, origin).imag, north, origin.longitude))

    def to_degrees(self, x: float, y: float) -> tuple[float, float]:
        on_plan, on_earth = self._baselines_m()
        offset_m = complex(x - self.first.x, y - self.first.y) * on_earth / on_plan
        east_m, north_m = _metres_per_degree(self.first.latitude)
        latitude = self.first.latitude + offset_m.imag / north_m
        return round(latitude, 7), round(_wrapped(self.first.longitude + offset_m.real / east_m), 7)
