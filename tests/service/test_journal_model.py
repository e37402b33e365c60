"""Random edits, recordings, undos, redos and kills, against a plain model of the store."""

import contextlib
import io
import random
import threading
from collections import Counter

import pytest

from fakes.building import Laptop
from fakes.surveyed import FLAT
from kfdad import manage
from kfdad.errors import InputError, NotRunningError
from kfdad.records import Place
from kfdad.service.surveys import corrections, history, importing
from kfdad.service.surveys.request import Request
from kfdad.site import Site
from kfdad.storage import journal
from kfdad.storage.recovery import open_store
from kfdad.storage.scanlog import encoded
from kfdad.storage.sitefile import SiteFile, write_site
from kfdad.storage.store import Origin

ROOMS = ("hall", "den", "attic")


def site_file(scans):
    write_site(file := io.BytesIO(), Site(), map(encoded, scans), {})
    return file


class Model:
    """Each change gives some scans, known by their times, a room or None. The newest word that is not undone holds."""

    def __init__(self):
        self.words, self.done, self.undone = [], [], []

    def rooms(self):
        latest = {time: room for change, time, room in self.words if change in self.done}
        return {time: room for time, room in latest.items() if room}

    def write(self, change, rooms):
        self.words += [(change, time, room) for time, room in rooms.items()]
        self.done += [change] * (change not in self.done)

    def turn(self, change):
        source, target = (self.done, self.undone) if change in self.done else (self.undone, self.done)
        source.remove(change)
        target.append(change)

    def relabelled(self, old, new):
        return {time: new for time, room in self.rooms().items() if room == old != new}


def exported():
    manage.ask("export", download=(file := io.BytesIO()), site="home")
    return {scan.time: scan.place.room for scan in SiteFile(file, "").scans()}


def logged():
    return {each["number"]: each["undone"] for each in manage.ask("log")["changes"]}


class Run:
    def __init__(self, daemon, seed):
        self.daemon, self.rng, self.model, self.laptop = daemon, random.Random(seed), Model(), Laptop(FLAT, seed)
        manage.ask("ignore", network="so that the site always exists", ignored=True, site="home", wait=False)

    def attempt(self, op, effect, **arguments):
        """One that is cut off by a kill happens wholly or not at all."""
        before, killer = logged(), threading.Timer(self.rng.uniform(0, 0.01), self.daemon.stop, [True])
        if killed := self.rng.random() < 0.15:
            killer.start()
        acknowledged = False
        with contextlib.suppress(InputError, NotRunningError):
            acknowledged = manage.ask(op, site="home", wait=False, **arguments)["changed"]
        if killed:
            killer.join()
            self.daemon.start()
        if happened := logged().items() - before.items():
            effect(happened.pop()[0])
        else:
            assert not acknowledged

    def edit(self):
        model, (old, new) = self.model, self.rng.sample(ROOMS, 2)
        if self.rng.random() < 0.5:
            self.attempt("rename", lambda n: model.write(n, model.relabelled(old, new)), old=old, new=new)
        else:
            self.attempt("remove", lambda n: model.write(n, model.relabelled(old, None)), where={"room": old})

    def add(self):
        room = self.rng.choice(ROOMS)
        scans = [scan._replace(place=Place(room=room)) for scan in self.laptop.stand(FLAT.at(3, 3), 3)]
        self.attempt(
            "import", lambda n: self.model.write(n, {each.time: room for each in scans}), upload=site_file(scans)
        )

    def undo(self):
        if self.model.done:
            self.attempt("undo", self.model.turn, change=self.model.done[-1])

    def redo(self):
        if self.model.undone:
            self.attempt("redo", self.model.turn, change=self.rng.choice(self.model.undone))

    def record(self):
        """It is ended by a kill, or by hanging up."""
        room, wanted, said = self.rng.choice(ROOMS), self.rng.randint(1, 4), {}
        session, killed = manage.Session("learn", {"place": {"room": room}, "site": "home"}), self.rng.random() < 0.5

        def on_news(news):
            said.update(news)
            if said.get("scans") == wanted:
                self.daemon.stop(kill=True) if killed else session.hang_up()

        with pytest.raises(NotRunningError):
            session.finish(on_news)
        self.daemon.start() if killed else manage.ask("settle")
        recorded = dict(exported().items() - self.model.rooms().items())
        assert len(recorded) >= wanted and set(recorded.values()) == {room}
        self.model.write(said["change"], recorded)


@pytest.mark.parametrize("seed", range(2))
def test_nothing_is_lost_in_a_real_daemon(daemon, seed):
    run = Run(daemon.start(), seed)
    for step in run.rng.choices([run.edit, run.add, run.undo, run.redo, run.record], [4, 2, 4, 2, 1], k=50):
        step()
        assert exported() == run.model.rooms()
    for change in list(run.model.undone):
        manage.ask("redo", change=change, wait=False)
    seen = set()
    while change := manage.ask("latest")["undo"]:
        seen |= exported().keys()
        manage.ask("undo", change=change["number"], wait=False)
    for change in sorted(logged()):
        manage.ask("redo", change=change, wait=False)
        seen |= exported().keys()
    assert seen == {time for _, time, _ in run.model.words}


@pytest.mark.parametrize("seed", range(20))
def test_interleaved_changes_and_a_short_history_agree_with_the_model(folder, monkeypatch, seed):
    """Here a recording goes on beside the edits, and the oldest changes keep dropping out."""
    monkeypatch.setattr(journal, "MAX_CHANGES", 8)
    store, rng, model, laptop = open_store(folder), random.Random(seed), Model(), Laptop(FLAT, seed)
    store.execute("PRAGMA synchronous = OFF")
    heard, recording, settled = {}, None, set()
    with store.transaction():
        importing.import_site(store, Request({"site": "home"}, site_file([])))
    for _ in range(80):
        old, new = rng.sample(ROOMS, 2)
        step, undoable = (
            rng.choice(["scan", "scan", "stop", "rename", "remove", "undo", "redo"]),
            set(model.done) - settled,
        )
        with contextlib.suppress(InputError), store.transaction():
            if step == "scan":
                recording = recording if recording and recording.change in undoable else store.begin(1, "a recording")
                scan = laptop.scan(FLAT.at(3, 3))._replace(place=Place(room=new))
                store.put(recording, store.entry_for(scan, recording.change, Origin.RECORDED))
                store.finish(recording)
                model.write(recording.change, {scan.time: new})
                heard[scan.time] = scan.levels()
            elif step == "stop":
                recording = None
            elif step == "rename":
                reply = corrections.rename(store, Request({"old": old, "new": new}))
                model.write(reply.change.number, model.relabelled(old, new))
            elif step == "remove":
                reply = corrections.remove(store, Request({"where": {"room": old}}))
                model.write(reply.change.number, model.relabelled(old, None))
            elif changes := [n for n in model.done if n in undoable][-1:] if step == "undo" else model.undone:
                change = rng.choice(changes)
                getattr(history, step)(store, Request({"change": change}))
                model.turn(change)
        with store.transaction():
            store.prune()
            kept = {each.number for each in store.log()}
            settled, model.undone = set(model.done) - kept, [each for each in model.undone if each in kept]
            assert len(kept) <= 8 and {each.time: each.place.room for each in store.entries(1)} == model.rooms()
            counts = dict(store.execute("SELECT bssid, scans FROM networks WHERE scans"))
            assert counts == Counter(bssid for time in model.rooms() for bssid in heard[time])
    store.check()
    assert store.one("SELECT count(*) FROM contents") <= store.one("SELECT count(*) FROM scans") + 1
    store.close()
