"""Simulated buildings, and things that happen in them."""

import functools
import math
from statistics import fmean

from fakes.building import Laptop, grid, offices
from fakes.surveyed import FLAT, trained
from kfdad.positioning.settings import DEFAULT
from kfdad.positioning.training.findings import findings_for_sites
from kfdad.positioning.training.survey import tabulate
from kfdad.positioning.training.trainer import train
from kfdad.positioning.upkeep.changes import changes
from kfdad.records import Reading, router_of

OFFICES = offices()
LAP = [(2, 4), (46, 4), (46, 12), (2, 12), (2, 4)]
HOTSPOT = Reading("02:ff:00:ff:00:01", -34, 2437), Reading("02:ff:00:ff:00:02", -39, 5180)


@functools.cache
def office_survey():
    return Laptop(OFFICES).survey(grid(OFFICES, 2.0, floors=(0, 1)), 4)


@functools.cache
def office_model():
    return trained(office_survey(), site="office")


@functools.cache
def rooms_survey():
    return Laptop(FLAT).learn_rooms(FLAT.rooms)


@functools.cache
def rooms_model():
    return trained(rooms_survey())


def error_m(fix, scan):
    return math.hypot(fix.x - scan.place.x, fix.y - scan.place.y) if fix.state == "located" else 10


def mean_error_m(step, scans):
    return fmean(error_m(step(scan), scan) for scan in scans)


def stand_in(laptop, room, scans):
    return laptop.stand(laptop.building.rooms[room].place(0.4, 0.45), scans)


def tour(laptop, scans=8):
    """A stay in each room, with a pause before it."""
    return laptop.survey([room.place(0.4, 0.45) for room in laptop.building.rooms.values()], scans)


def replacing(bssids, scans):
    """As if the routers of these networks had been swapped for new ones."""
    routers = set(map(router_of, bssids))

    def renamed(reading):
        return reading._replace(bssid=f"02:ee{reading.bssid[5:]}") if router_of(reading.bssid) in routers else reading

    return [scan._replace(readings=tuple(map(renamed, scan.readings))) for scan in scans]


def with_hotspot(scans):
    return [scan._replace(readings=(*scan.readings, *HOTSPOT)) for scan in scans]


def findings(survey):
    return findings_for_sites(train(tabulate(survey, 1.0), DEFAULT))[0]


def changed(tracker, status):
    tracker.learn()
    [site] = tracker.sites
    return [each for each in changes(site.learner, site.model, 0).networks if each.status == status]
