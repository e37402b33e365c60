"""Find a table's header, and what each of its columns holds."""

import csv
import re
from typing import NamedTuple

from kfdad import fields
from kfdad.errors import InputError

# The usual names of each role, best first, in lower case and without punctuation or units.
ROLES = {
    "x": (
        "x",
        "posx",
        "xpos",
        "xcoord",
        "ecoord",
        "east",
        "easting",
        "longitude",
        "lon",
        "lng",
        "long",
        "currentlongitude",
    ),
    "y": ("y", "posy", "ypos", "ycoord", "ncoord", "north", "northing", "latitude", "lat", "currentlatitude"),
    "floor": ("floor", "floorid", "floorname", "storey"),
    "building": ("building", "buildingid"),
    "room": ("room", "roomname", "roomid", "location", "label", "place", "zone"),
    "time": ("time", "timestamp", "datetime", "unixtime", "t", "firstseen"),
    "date": ("date", "day"),
    "visit": ("visit",),
    "device": ("device", "deviceid", "phone", "phoneid"),
    "scan": ("scan", "scanid", "scannumber", "sample", "sampleid", "fingerprint", "fingerprintid"),
    "bssid": ("bssid", "mac", "macaddress", "ap", "apid", "accesspoint"),
    "dbm": ("dbm", "rssi", "rss", "signal", "signalstrength", "signallevel", "level", "strength"),
    "mhz": ("mhz", "freq", "frequency"),
    "age_s": ("ages", "age"),
    "ssid": ("ssid", "essid"),
    "channel": ("channel",),
    "sensor": ("type", "technology", "sensor"),
}
_PLACE_ROLES = {"x", "y", "room"}
_NUMBERED_AP = re.compile(r"(wap|mac|ap|bssid|rssi?)?\d+")
_UNITS = re.compile(r"(?<=.)(?:[(\[][^(\[]*|[_ ](?:m|s|ms|dbm|mhz))$")
_ADDRESS = re.compile(
    r"(?<![0-9a-f])(?:[0-9a-f]{2}([-:_.])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}|[0-9a-f]{12})(?![0-9a-f])", re.IGNORECASE
)
# Words in the names of columns that hold other radios' levels, other sensors' values, or other facts about a network.
_NOT_WIFI = re.compile(
    r"(?<![a-z])(bluetooth|ble|bt|i?beacon|cell|gsm|lte|uwb|zigbee|lora|mag[a-z]*|acc[a-z]*|gyr[a-z]*|rtt|freq[a-z]*|mhz"
    r"|channel|z|alt[a-z]*|height|heading|orientation|yaw|pitch|roll|azimuth|angle|temp[a-z]*|noise)(?![a-z])",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?\d+([.,]\d*)?(e[-+]?\d+)?", re.IGNORECASE)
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


def access_point(name: str) -> str:
    """The BSSID within a column's name, if it has one."""
    found = _ADDRESS.search(name[: fields.MAX_NAME_CHARACTERS])
    return fields.bssid(re.sub(r"\W|_", "", found[0]) if found else name)


def is_other_sensor(name: str) -> bool:
    words = _ADDRESS.sub(" ", name[: fields.MAX_NAME_CHARACTERS])
    return bool(_NOT_WIFI.search(words)) and not re.search("wi-?fi|wlan|router", words, re.IGNORECASE)


def lacks_header(lines: list[tuple[int, str]]) -> bool:
    """Whether levels come before any line that could name them. Columns may be numbered, but then all differently."""
    for _, text in lines:
        cells = [cell.strip('"') for cell in re.split(r"[\s;,|]+", text.strip()) if cell]
        numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
        if len(cells) > 1 and 2 * len(numbers) >= len(cells):
            is_data = any(not cell[0].isdigit() for cell in numbers) or (len(set(numbers)) < len(numbers) == len(cells))
            if is_data:
                return True
        if any(_is_table(_read_as_header(0, mark, text, {})) for mark in _DELIMITERS):
            return False
        if len(cells) > 1 and not numbers and re.search(r"[\t;,|]", text) and not text.startswith("#"):
            return False
    return False


def _is_table(header: Header) -> bool:
    return len(header.names) > 1 and bool(header.aps or header.is_long or header.roles.keys() & _PLACE_ROLES)


def _read_as_header(line: int, delimiter: str, text: str, chosen: dict[str, str]) -> Header:
    try:
        names = [
            name.strip()
            for name in next(csv.reader([text.removeprefix("# ")], delimiter=delimiter, skipinitialspace=True), [])
        ]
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
        column
        for column, name in enumerate(names)
        if fields.is_mac(name)
        or _NUMBERED_AP.fullmatch(plain(name))
        or (_ADDRESS.search(name) and not is_other_sensor(name))
    )
    # A negative number is a level in a row of data, never the name of a column.
    aps = [column for column in named_like_ap if column not in roles.values() and not names[column].startswith("-")]
    return Header(line, delimiter, names, roles, aps)


def find_header(lines: list[tuple[int, str]], chosen: dict[str, str]) -> Header:
    """The line and delimiter that explain the most columns; a title above it explains none."""
    if lacks_header(lines):
        raise InputError(
            "the header is missing. Name the columns with --header, such as `--header ...,room` or"
            " `--header ...,x,y,floor`, where ... stands for the levels; or give a file of their places with"
            " --coordinates"
        )
    candidates = (_read_as_header(line, mark, text, chosen) for line, text in lines for mark in _DELIMITERS)
    header = max(candidates, key=lambda each: (len(each.roles), bool(each.aps), -each.line, len(each.aps)))
    for role, name in chosen.items():
        if role not in header.roles or plain(header.names[header.roles[role]]) != plain(name):
            raise InputError(f"there is no column {name!r} for {role}; the header has {fields.shown(header.names)}")
    if not _is_table(header):
        raise InputError(
            "this is no format that kfdad knows. A table needs a header with a column for each access point,"
            " or with bssid and dbm; name other columns with --column ROLE=HEADER"
        )
    return header
