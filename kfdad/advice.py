"""Words for a site's health: what `learn` ends with, and what `doctor` and the map say of each site."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from kfdad.names import same
from kfdad.protocol import MIN_SCANS, Health, Network, SiteHealth
from kfdad.reports import Misplaced
from kfdad.words import counted, when

# A Sørensen distance between two rooms that is hardly more than a spot's from itself on another day.
_CLOSE = 0.2
_SHOWN = 5


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAULT = "FAULT"


class Finding(NamedTuple):
    level: Level
    text: str


def _some(items: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(items))
    return "; ".join(distinct[:_SHOWN]) + (f" and {len(distinct) - _SHOWN} more" if len(distinct) > _SHOWN else "")


def misplaced_sentence(point: Misplaced) -> str:
    return "the point {x:g},{y:g} on floor {floor}, which sounds like {like_x:.1f},{like_y:.1f}".format(
        **point._asdict()
    )


def warnings_after_learning(room: str | None, scans: int, health: SiteHealth) -> Iterator[str]:
    if scans < MIN_SCANS:
        yield (
            f"only {counted(scans, 'distinct scan')}, where {MIN_SCANS} are wanted: the radio was slow, or repeated"
            " itself. Run it again to add more"
        )
    if room and (twin := health.latest_twin):
        yield (
            f"this recording sounds just like {twin}. If that is where the laptop is,"
            " `kfdad survey undo` takes the recording back"
        )
    for point in health.misplaced:
        yield f"left out {misplaced_sentence(point)}. If this recording has a slip, `kfdad survey undo` takes it back"


def verdict(room: str, health: SiteHealth) -> Iterator[str]:
    """How well a room can be told from the others, and what would help."""
    own = next((each for each in health.rooms if same(each.room, room)), None)
    if own is None:
        return
    name, nearest = own.room, own.nearest
    rivals = [other for pair in health.confused if name in pair for other in pair if other != name]
    if nearest is None:
        yield "It is the only room so far. Learn those next to it too, or they may be taken for it."
    elif rivals:
        yield f"It is hard to tell from {_some(rivals)}. Learn each again, at the spots where you use the laptop."
    elif (own.distance or 0) < _CLOSE:
        yield f"It can be told from the others, but {nearest} sounds close. Learning both at a second spot would help."
    else:
        yield f"It is easy to tell from the others. The most alike is {nearest}."
    for first, second in health.confused:
        if name not in (first, second):
            yield f"Still confused: {first} and {second}."
    if nearest and not health.confused:
        yield "No rooms are confused."


def _networks(networks: Iterable[Network]) -> str:
    return _some(
        str(each.bssid) + (f" ({each.shift_db:+d} dB)" if each.status == "changed" else "") for each in networks
    )


def site_findings(health: SiteHealth) -> Iterator[Finding]:
    if health.failure:
        yield Finding(Level.FAULT, f"training failed: {health.failure}")
    if not health.trained:
        if not health.failure:
            yield Finding(Level.NOTE, "it has no scans yet; add some with `kfdad learn`")
        return
    figures = [f"mean error {health.error_m:.1f} m"] if health.error_m is not None else []
    figures += [f"{health.room_hits:.0%} of rooms right"] if health.room_hits is not None else []
    yield Finding(Level.OK, "the model is current" + (f"; held out, {' and '.join(figures)}" if figures else ""))
    for point in health.misplaced:
        cure = f"`kfdad survey remove --at {point.x:g},{point.y:g}` takes it away, and `kfdad map` can move it"
        yield Finding(Level.FAULT, f"left out {misplaced_sentence(point)}. {cure}")
    if confused := health.confused:
        yield Finding(Level.NOTE, f"confused: {_some(map(' and '.join, confused))}. Learn them again, at other spots")
    yield from _changes(health)


def _changes(health: SiteHealth) -> Iterator[Finding]:
    if offset_db := health.offset_db:
        yield Finding(Level.NOTE, f"this card hears {offset_db:+.0f} dB against the survey's, which is allowed for")
    for networks, what in (
        (health.gone, "gone, and no longer expected"),
        (health.changed, "louder or fainter than surveyed, and allowed for"),
        (health.new, "new, and being learned"),
        (health.adopted, "new, and adopted"),
        (health.travelling, "equally loud everywhere, as a hotspot is, and left out"),
    ):
        if networks:
            yield Finding(Level.NOTE, f"{what}: {_networks(networks)}")
    if weak := health.weak:
        yield Finding(
            Level.FAULT, f"unreliable, since most routers are gone, at: {_some(weak)}. Run `kfdad learn` there again"
        )


def store_findings(health: Health) -> Iterator[Finding]:
    if health.trouble:
        yield Finding(Level.FAULT, health.trouble)
    if damage := health.damage:
        found = f"it was found damaged at {when(damage.time)}"
        now = "There was no good copy"
        if damage.copied:
            now = f"Its copy from {when(damage.copied)} is in use, without any later change"
        lost = (
            f" {_some(health.lost_sites)} can still be located, but not edited or exported."
            if health.lost_sites
            else ""
        )
        cure = "`kfdad import FILE` restores a backup, and `kfdad doctor --dismiss` accepts things as they are"
        yield Finding(Level.FAULT, f"{found}, and set aside in {damage.set_aside}. {now}.{lost} {cure}")
