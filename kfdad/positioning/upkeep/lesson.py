"""What a settled fix has to teach."""

from collections.abc import Mapping
from typing import NamedTuple

from kfdad.positioning.features import Array


class Lesson(NamedTuple):
    place: int
    nearby: Array  # the places of its cluster
    worth: float  # 1 for a long stay, and less for a short one

    # What was heard, as the card reported it
    bssids: list[str]
    ssids: Mapping[str, str | None]
    dbm: Array
    presence: Array
    listened: Array  # [site's access points] 0 where silence is no evidence
    offset_db: float  # how much louder it was than expected, after all corrections

    # What was expected
    aps: Array
    expected_dbm: Array
    expected_presence: Array
    cluster_strength: Array  # the sum of each access point's features over the nearby places
