"""The engine, driven by an exact sequence of events."""

import math

from fakes.building import START_TIME, Laptop
from fakes.surveyed import FLAT, flat_model
from kfdad.engine import messages as m
from kfdad.engine.engine import Engine
from kfdad.engine.policy import Live
from kfdad.positioning.tracking.site import Site
from kfdad.records import Event, Fix


class Script:
    """It answers `ReadLevel` by itself, with `link`. A scan runs until the test ends it."""

    def __init__(self, policy=None, model=None):
        self.laptop, self.room, self.link = Laptop(FLAT, 1), "office", None
        self.now_s, self.slept_s, self.wake_s = 1000.0, 0.0, math.inf
        self.actions, self.scanning = [], None
        self.engine = Engine(policy or Live(), self.now())
        self.send(m.SitesSet([Site(model or flat_model())]))

    def now(self):
        return m.Now(self.now_s, self.now_s - self.slept_s, START_TIME + self.now_s)

    def send(self, event):
        actions = self.engine.handle(event, self.now())
        self.actions += actions
        for action in actions:
            if isinstance(action, m.WakeAt):
                self.wake_s = action.steady_s
            elif isinstance(action, m.StartScan):
                self.scanning = action
        if m.ReadLevel() in actions:
            self.send(m.LevelRead(self.link))
        return self

    def wait(self, seconds):
        end_s = self.now_s + seconds
        while self.wake_s <= end_s:
            self.now_s = max(self.wake_s, self.now_s)
            self.send(m.Tick())
        self.now_s = end_s
        return self

    def suspend(self, seconds):
        self.now_s, self.slept_s = self.now_s + seconds, self.slept_s + seconds

    def until_scan(self):
        """Gives how long that took."""
        from_s = self.now_s
        while not self.scanning:
            assert self.wake_s < math.inf
            self.wait(max(self.wake_s - self.now_s, 0))
        return round(self.now_s - from_s, 3)

    def heard(self, channels_mhz=None):
        return self.laptop.scan(FLAT.rooms[self.room].place(), 0, channels_mhz)._replace(time=self.now().unix_s)

    def scan(self, outcome=None, took_s=0.5):
        """Wait for the next scan, and end it. Gives its channels."""
        self.until_scan()
        self.wait(took_s)
        channels_mhz, self.scanning = self.scanning.channels_mhz, None
        self.send(m.ScanEnded(outcome or self.heard(channels_mhz)))
        return channels_mhz

    def told(self, who=0, kind=Fix):
        return [
            each.news
            for each in self.actions
            if isinstance(each, m.Tell) and who in each.listeners and isinstance(each.news, kind)
        ]

    def events(self, who=0):
        """+ for entering and - for leaving, in brackets if it was unobserved."""
        signed = [("+-"[each.change == "leave"] + each.name, each.observed) for each in self.told(who, Event)]
        return " ".join(text if observed else f"({text})" for text, observed in signed)

    def recorded(self):
        return [each.outcome for each in self.actions if isinstance(each, m.Record) and each.recorders]
