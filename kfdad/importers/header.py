"""Find a table's header, and what each of its columns holds."""

import csv
import re
from typing import NamedTuple

from kfdad import fields
from kfdad.errors import InputError

# The usual names of each role, best first, in lower case and without punctuation or units.
ROLES = {
    "x": ("x", "posx", "xpos", "xcoord", "ecoord", "east", "easting", "longitude", "lon", "lng"),
    "y": ("y", "posy", "ypos", "ycoord", "ncoord", "north", "northing", "latitude", "lat"),
    "floor": ("floor", "floorid", "floorname", "storey"),
    "building": ("building", "buildingid"),
    "room": ("room", "roomname", "roomid", "location", "label", "place", "zone"),
    "time": ("time", "timestamp", "datetime", "unixtime", "t"),
    "date": ("date", "day"),
    "visit": ("visit",),
    "device": ("device", "deviceid", "phone", "phoneid"),
    "scan": ("scan", "scanid", "scannumber", "sample", "sampleid", "fingerprint", "fingerprintid"),
    "bssid": ("bssid", "mac", "macaddress", "ap", "apid", "accesspoint"),
    "dbm": ("dbm", "rssi", "rss", "signal", "signalstrength", "signallevel", "level", "strength"),
    "mhz": ("mhz", "freq", "frequency"),
    "age_s": ("ages", "age"),
    "ssid": ("ssid", "essid"),
}
_PLACE_ROLES = {"x", "y", "room"}
_NUMBERED_AP = re.compile(r"(wap|mac|ap|bssid|rssi?)?\d+")
_UNITS = re.compile(r"(?<=.)(?:[(\[][^(\[]*|[_ ](?:m|s|ms|dbm|mhz))$")
_DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    roles: dict[str, int]
    aps: list[int]  # columns that are named like access points

    @property
    def is_long(self) -> bool:
        """A row for each reading, and not a column for each access point."""
        return self.roles.keys() >= {"bssid", "dbm"}


def plain(name: str) -> str:
    return re.sub(r"\W|_", "", _UNITS.sub("", name[: fields.MAX_NAME_CHARACTERS].strip().lower()))


def _read_as_header(line: int, delimiter: str, text: str, chosen: dict[str, str]) -> Header:
    try:
        names = [name.strip() for name in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        names = []
    index = {name: column for column, name in reversed(list(enumerate(map(plain, names))))}
    roles = {role: index[plain(name)] for role, name in chosen.items() if plain(name) in index}
    for role, usual in ROLES.items():
        free = (index[name] for name in usual if name in index and index[name] not in roles.values())
        if role not in roles and (column := next(free, None)) is not None:
            roles[role] = column
    if "bssid" not in roles and "floor" not in roles and "level" in index:
        roles["floor"] = index["level"]
    named_like_ap = (
        column for column, name in enumerate(names) if fields.is_mac(name) or _NUMBERED_AP.fullmatch(plain(name))
    )
    # A negative number is a level in a row of data, never the name of a column.
    aps = [column for column in named_like_ap if column not in roles.values() and not names[column].startswith("-")]
    return Header(line, delimiter, names, roles, aps)


def find_header(lines: list[tuple[int, str]], chosen: dict[str, str]) -> Header:
    """The line and delimiter that explain the most columns; a title above it explains none."""
    candidates = (_read_as_header(line, mark, text, chosen) for line, text in lines for mark in _DELIMITERS)
    header = max(candidates, key=lambda each: (len(each.roles), bool(each.aps), -each.line, len(each.aps)))
    for role, name in chosen.items():
        if role not in header.roles or plain(header.names[header.roles[role]]) != plain(name):
            raise InputError(f"there is no column {name!r} for {role}; the header has {fields.shown(header.names)}")
    if len(header.names) < 2 or not (header.aps or header.is_long or header.roles.keys() & _PLACE_ROLES):
        raise InputError(
            "this is no format that kfdad knows. A table needs a header with a column for each access point,"
            " or with bssid and dbm; name other columns with --column ROLE=HEADER"
        )
    return header
