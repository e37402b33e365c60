"""Users' names for rooms, floors and sites. Letter case and Unicode form make no difference to them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from kfdad.records import Place


def folded(name: str | None) -> str | None:
    """Two names are the same if this is."""
    return name and unicodedata.normalize("NFC", name).casefold()


def same(name: str | None, other: str | None) -> bool:
    return name == other or folded(name) == folded(other)


class Spellings:
    """One spelling for each room and each floor: the first that it is shown."""

    def __init__(self, places: Iterable[Place] = ()) -> None:
        self._rooms: dict[str | None, str | None] = {}
        self._floors: dict[str | None, str | None] = {}
        for place in places:
            self.of(place)

    def of(self, place: Place) -> Place:
        floor = self._floors.setdefault(folded(place.floor), place.floor)
        return Place(place.x, place.y, floor, self._rooms.setdefault(folded(place.room), place.room))


def commonest_first(places: Iterable[Place]) -> list[Place]:
    """So that a slip in one row does not name the room."""
    counts: Counter[Place] = Counter()
    for place in places:
        counts.update((Place(floor=place.floor), Place(room=place.room)))
    return [place for place, _ in counts.most_common()]
