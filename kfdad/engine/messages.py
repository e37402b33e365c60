"""All that the engine can be told, and all that it can ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from kfdad.errors import ScanError
from kfdad.positioning.tracking.site import Site
from kfdad.protocol import Status
from kfdad.reasons import Reason
from kfdad.records import Channels, News, Reading, Scan

if TYPE_CHECKING:
    from kfdad.engine.policy import Policy


class Now(NamedTuple):
    steady_s: float  # runs on through a suspend. All of the engine's times are by this clock
    awake_s: float  # stops during one
    unix_s: float


# Events


@dataclass(frozen=True)
class Tick:
    """Time has passed."""


@dataclass(frozen=True)
class ListenerCame:
    who: int


@dataclass(frozen=True)
class RecorderCame:
    """It wants scans one after another, each begun from now on."""

    who: int
    channels_mhz: Channels = None


@dataclass(frozen=True)
class Left:
    who: int


@dataclass(frozen=True)
class ScanEnded:
    """The answer to `StartScan`."""

    outcome: Scan | ScanError


@dataclass(frozen=True)
class LevelRead:
    """The answer to `ReadLevel`: the connected access point, if there is one."""

    link: Reading | None


@dataclass(frozen=True)
class Overheard:
    """Another program's scan."""

    scan: Scan


@dataclass(frozen=True)
class LinkChanged:
    """The laptop is joining or leaving a network, or roaming."""


@dataclass(frozen=True)
class PauseSet:
    until_unix_s: float | None  # infinite for no end; None to resume


@dataclass(frozen=True)
class SleepSet:
    asleep: bool


@dataclass(frozen=True)
class PowerSet:
    on_battery: bool


@dataclass(frozen=True)
class SitesSet:
    """From now on these are the engine's, and others only read them."""

    sites: Sequence[Site]
    if_none: Reason | None = Reason.NO_SURVEY  # None while models are on their way


@dataclass(frozen=True)
class RadioSet:
    policy: "Policy"


@dataclass(frozen=True)
class LessonWanted:
    """What the sites have learned is about to be read, so the latest scans should count."""


Event = (
    Tick
    | ListenerCame
    | RecorderCame
    | Left
    | ScanEnded
    | LevelRead
    | Overheard
    | LinkChanged
    | PauseSet
    | SleepSet
    | PowerSet
    | SitesSet
    | RadioSet
    | LessonWanted
)

# Actions


@dataclass(frozen=True)
class StartScan:
    channels_mhz: Channels


@dataclass(frozen=True)
class ReadLevel:
    pass


@dataclass(frozen=True)
class Attend:
    """Whether to listen for other programs' scans and for changes of network, which would wake an idle daemon."""

    on: bool


@dataclass(frozen=True)
class WakeAt:
    """Send a `Tick` then, in place of any asked for before. Infinite for never."""

    steady_s: float


@dataclass(frozen=True)
class Tell:
    listeners: Sequence[int]
    news: News


@dataclass(frozen=True)
class Record:
    """An error is the last thing that a recorder gets."""

    recorders: Sequence[int]
    outcome: Scan | ScanError


@dataclass(frozen=True)
class ShowStatus:
    status: Status


@dataclass(frozen=True)
class LogProblem:
    text: str | None  # None once the radio works again


@dataclass(frozen=True)
class SaveLearned:
    pass


Action = StartScan | ReadLevel | Attend | WakeAt | Tell | Record | ShowStatus | LogProblem | SaveLearned
