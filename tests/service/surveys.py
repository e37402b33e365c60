"""Making surveys in a running daemon, and looking at them."""

from fakes.processes import kfdad
from kfdad import manage

NASTY = '=1+1;"x", <b>\'); DROP TABLE scans;-- \x1b[2J\n☕'


def learn(daemon, room, name=None):
    daemon.carry_to(room)
    return kfdad("learn", name or room).stdout


def visits():
    return [visit for site in manage.ask("list")["sites"] for visit in site["visits"]]


def rooms():
    return [visit["room"] for visit in visits()]
