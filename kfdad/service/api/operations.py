"""Every request that the control socket takes: its handler, the right that it needs, its body, and who may send it."""

import asyncio
import contextlib
import math
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from kfdad import fields
from kfdad.engine.messages import LessonWanted, PauseSet
from kfdad.errors import InputError, KfdadError
from kfdad.names import same
from kfdad.positioning.tracking.explanation import explain
from kfdad.protocol import (
    Card,
    Done,
    Download,
    Edited,
    Health,
    Imported,
    Networks,
    Places,
    Probe,
    Recorded,
    SiteHealth,
    Status,
    Why,
)
from kfdad.records import Place
from kfdad.reports import Explanation
from kfdad.service.api.access import MANAGE, READ
from kfdad.service.api.sockets import Client
from kfdad.service.card import measure_card
from kfdad.service.loop import Loop, next_scan
from kfdad.service.surveys import corrections, details, health, history, importing, linking, queries, sites
from kfdad.service.surveys.lessons import Loaded
from kfdad.service.surveys.library import Library
from kfdad.service.surveys.recording import Back, Recording, count_routers
from kfdad.service.surveys.request import Request
from kfdad.storage.store import Origin, Store

T = TypeVar("T")
_HEARTBEAT_S = 2.0


@dataclass(frozen=True)
class Parts:
    """Those of the daemon."""

    loop: Loop
    library: Library | None
    recording: asyncio.Lock = field(default_factory=asyncio.Lock)


class Call(NamedTuple):
    request: Request
    client: Client
    parts: Parts

    @property
    def loop(self) -> Loop:
        return self.parts.loop

    @property
    def library(self) -> Library:
        if self.parts.library is None:
            raise KfdadError("this daemon serves one model file and has no surveys; start it without --model")
        return self.parts.library


def _reading(work: Callable[[Store, Request], T]) -> Callable[[Call], Awaitable[T]]:
    def from_the_start(store: Store, request: Request) -> T:
        request.body.seek(0)  # it is tried again after damage
        return work(store, request)

    return lambda call: call.library.keeper.transact(lambda store: from_the_start(store, call.request))


def _changing(work: Callable[[Store, Request], Edited | Imported]) -> Callable[[Call], Awaitable[Edited | Imported]]:
    async def handle(call: Call) -> Edited | Imported:
        library = call.library
        library.save_learned()
        reply = await _reading(work)(call)
        if reply.changed:
            library.changed()
        if call.request.get("wait") is not False:
            await library.settled()
            if failure := next(iter(library.failures.values()), None):
                call.client.warn(f"the change is stored, but training failed: {failure}")
            if library.trouble:
                call.client.warn(f"the change is stored, but {library.trouble}")
        return reply

    return handle


async def _status(call: Call) -> Status:
    revisions = await call.parts.library.revisions() if call.parts.library else None
    return call.loop.status()._replace(revisions=revisions)


async def _pause(call: Call) -> Done:
    for_s = call.request.get("for_s")
    call.loop.send(PauseSet(time.time() + fields.number(for_s, "the pause in seconds", 1, 1e8) if for_s else math.inf))
    return Done()


async def _resume(call: Call) -> Done:
    call.loop.send(PauseSet(None))
    return Done()


async def _probe(call: Call) -> Probe:
    with call.loop.recording() as feed:
        scan = await next_scan(feed)
    return Probe(call.loop.radio.name, len(scan.readings), count_routers(scan))


async def _card(call: Call) -> Card:
    return await measure_card(call.loop)


async def _places(call: Call) -> Places:
    if call.parts.library and not call.loop.engine.sites:
        await call.parts.library.settled()
    rooms: dict[str, list[str]] = {}
    for model in (site.model for site in call.loop.engine.sites):
        for number, label in enumerate(model.sites):
            own = set(model.places.room[model.places.site == number].tolist()) - {-1}
            rooms[label.name] = sorted(model.rooms[room] for room in own)
    return Places(rooms)


async def _why(call: Call) -> Why:
    fix = await call.loop.fresh_fix()
    reasoning = call.loop.engine.reasoning if fix.state != "unavailable" else None
    return Why(fix, explain(reasoning) if reasoning else Explanation([], 0.0, float(fix.state == "unknown"), []))


async def _settle(call: Call) -> Done:
    async with call.parts.recording:
        await call.library.settled()
    return Done()


async def _follow(call: Call) -> Done:
    """Tells of each change for as long as the client stays, and meanwhile that the daemon is alive."""
    library = call.library

    async def tell() -> None:
        while True:
            version = library.version
            call.client.write_json(
                {"type": "surveys", "version": f"{os.getpid()} {version}", "training": library.training}
            )
            await call.client.writer.drain()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(library.next_version(version), _HEARTBEAT_S)

    await call.client.until_gone(tell())
    return Done()


async def _health(call: Call) -> Health:
    call.loop.send(LessonWanted())
    return await health.health(call.library)


async def _examine(call: Call) -> Health:
    """Checks the store, and tries again whatever had failed."""
    call.library.changed()
    return await _health(call)


async def _networks(call: Call) -> Networks:
    await call.library.settled()
    call.loop.send(LessonWanted())
    site = await call.library.keeper.transact(lambda store: sites.find(store, call.request.site))
    return Networks(list((await health.site_health(call.library, site)).networks))


async def _export(call: Call) -> Download:
    call.library.save_learned()
    return await _reading(queries.export_site)(call)


async def _import(call: Call) -> Edited | Imported:
    library, reply = call.library, await _changing(importing.import_site)(call)
    networks = await library.keeper.transact(lambda store: store.networks(sites.find(store, reply.site)))
    await library.settled()
    library.release(lambda each: linking.is_same_site(each.file.model.bssids, networks))
    await library.settled()
    return reply


async def _dismiss(call: Call) -> Done:
    await call.library.settled()
    call.library.release(lambda _: True)
    return Done()


async def _forget(call: Call) -> Edited:
    library, name = call.library, call.request.name("site")

    def is_meant(loaded: Loaded) -> bool:
        return any(same(label.name, name) for label in loaded.file.model.sites)

    def forget(store: Store, request: Request) -> Edited:
        if is_stranded and not sites.named(store.last_names(), name):
            store.forget(store.add_site())  # there are no rows to erase, but the damaged files must go
            return Edited(name, True)
        return history.forget(store, request)

    if is_stranded := any(map(is_meant, library.stranded())):
        library.release(is_meant)
    reply = await _reading(forget)(call)
    library.changed()
    await library.settled()
    if await library.keeper.transact(Store.is_unscrubbed):
        raise KfdadError(f"the site is gone, but traces of it stay on disk until this is mended: {library.trouble}")
    return reply


async def _record(call: Call, walking: bool) -> Recorded:
    request, client, library = call.request, call.client, call.library
    place = fields.place(request.get("place"))
    origin = Origin.CLICKED if request.get("clicked") else Origin.RECORDED
    recording = Recording(call.loop, library, request.site, client.write_json, origin)

    async def next_turn() -> Place | Back | None:
        turn = await client.read_json(None)
        return None if not turn else Back() if turn.get("back") else _on_plan(fields.place(turn))

    if call.parts.recording.locked():
        raise KfdadError("another recording is running; wait for it to end")
    async with call.parts.recording:
        try:
            await client.until_gone(
                recording.walk(_on_plan(place), next_turn)
                if walking
                else recording.stand(place, bool(request.get("replace")), bool(request.get("careful")))
            )
            await recording.join_linked_sites()
        finally:
            library.changed()
    await library.settled()
    if recording.edit is None:
        return Recorded(0, None, SiteHealth())
    return Recorded(recording.stored, recording.edit.change, await health.site_health(library, recording.edit.site))


def _on_plan(place: Place) -> Place:
    if place.x is None:
        raise InputError("each turn of a walk needs x and y")
    return place


class Body(Enum):
    NONE = auto()
    UPLOAD = auto()
    DOWNLOAD = auto()


class Operation(NamedTuple):
    handler: Callable[[Call], Awaitable[tuple[object, ...]]]
    right: str = MANAGE
    body: Body = Body.NONE
    page: bool = False  # whether the map's page may ask for it


OPERATIONS = {
    "status": Operation(_status, READ),
    "pause": Operation(_pause, READ),
    "resume": Operation(_resume, READ),
    "probe": Operation(_probe, READ),
    "card": Operation(_card, READ),
    "places": Operation(_places, READ),
    "why": Operation(_why, page=True),
    "settle": Operation(_settle),
    "health": Operation(_health, page=True),
    "follow": Operation(_follow),
    "examine": Operation(_examine),
    "dismiss": Operation(_dismiss),
    "networks": Operation(_networks),
    "list": Operation(_reading(queries.list_sites), page=True),
    "points": Operation(_reading(queries.list_points), page=True),
    "image": Operation(_reading(queries.get_image), body=Body.DOWNLOAD, page=True),
    "export": Operation(_export, body=Body.DOWNLOAD),
    "import": Operation(_import, body=Body.UPLOAD),
    "learn": Operation(lambda call: _record(call, walking=False), page=True),
    "walk": Operation(lambda call: _record(call, walking=True), page=True),
    "log": Operation(_reading(history.log)),
    "latest": Operation(_reading(history.latest), page=True),
    "undo": Operation(_changing(history.undo), page=True),
    "redo": Operation(_changing(history.redo), page=True),
    "forget": Operation(_forget),
    "remove": Operation(_changing(corrections.remove), page=True),
    "move": Operation(_changing(corrections.move), page=True),
    "rename": Operation(_changing(corrections.rename), page=True),
    "rename_floor": Operation(_changing(corrections.rename_floor)),
    "ignore": Operation(_changing(details.ignore)),
    "reset": Operation(_changing(details.reset)),
    "geo": Operation(_changing(details.set_geo), page=True),
    "outline": Operation(_changing(details.set_outline), page=True),
    "scale": Operation(_changing(details.scale), page=True),
    "fit": Operation(_changing(details.set_plan), page=True),
    "plan": Operation(_changing(details.set_plan), body=Body.UPLOAD, page=True),
}
