"""Turn latitudes and longitudes into metres, whatever they were called."""

from collections.abc import Iterable, Iterator

from kfdad.geo import GeoReference
from kfdad.importers.base import Imported
from kfdad.records import Scan

# No survey in metres fits within a hand's breadth. Columns that are called degrees may still hold metres, but not
# within one.
UNNAMED_SPAN, NAMED_SPAN = 0.1, 1.0
# So that a large survey of rooms alone is not read twice.
_PATIENCE_SCANS = 2000
# A receiver with no position gives these.
_NOWHERE = (0, 0)


def first_in_degrees(scans: Iterable[Scan], span: float, named: bool) -> tuple[float, float] | None:
    """The first point's x and y, if all are degrees."""
    first, is_spread, pointless = None, False, 0
    for scan in scans:
        x, y = scan.place[:2] if scan.place else (None, None)
        if x is None or y is None:
            if first is None and (pointless := pointless + 1) > _PATIENCE_SCANS:
                return None
        elif (x, y) != _NOWHERE or not named:
            first = first or (x, y)
            if (
                min(abs(x), abs(y)) > 89
                or max(abs(x), abs(y)) > 180
                or max(abs(x - first[0]), abs(y - first[1])) > span
            ):
                return None
            is_spread |= (x, y) != first
    return first if named or is_spread else None


def in_metres(imported: Imported, first: tuple[float, float], latitude: str | None) -> Iterator[Scan]:
    """`latitude` says which of x and y that is, if it is known."""
    axis = "x" if abs(first[1]) > 89 else "y" if abs(first[0]) > 89 else latitude or "y"
    guessed = latitude is None and max(map(abs, first)) <= 89
    imported.notes.append(
        f"x and y were read as degrees, {axis} as the latitude" + "; if it is x, say --latitude x" * guessed
    )
    step = 1 if axis == "x" else -1
    geo = imported.site.geo = GeoReference.around(*first[::step])

    def converted(scan: Scan) -> Scan:
        if (place := scan.place) is None or place.x is None or place.y is None:
            return scan
        if place[:2] == _NOWHERE != first:
            return scan._replace(place=place._replace(x=None, y=None) if place.room else None)
        x, y = geo.to_metres(*(place.x, place.y)[::step])
        return scan._replace(place=place._replace(x=x, y=y))

    return map(converted, imported.scans)
