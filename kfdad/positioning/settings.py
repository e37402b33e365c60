"""The choices within the one pipeline, and the two presets that make them."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

from kfdad.errors import InputError

MAX_CLUSTER_FINGERPRINTS = 6000


def _number(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """The defaults were set on the public sets, and sizes by the time for a fix. `python -m benchmarks.constants` tries
    the main ones up and down with whole buildings left out, and `benchmarks.ablation` shows what each stage gives.
    """

    # Places and fingerprints
    cell_m: float = _number(1.0, 0.01, 1000)  # scans this close together are one place
    fingerprints_per_place: int = _number(2, 1, 1000)  # small sites, and places with many visits, get more

    # Averaging
    window_scans: int = _number(12, 1, 100)  # the paper's m
    move_db: float = _number(3.0, 0.1, 50)  # how much a move typically changes a level
    walk_chance: float = _number(0.6, 0, 0.9)  # of moving on, just after a move
    settling: float = _number(0.25, 0, 1)  # each scan at rest leaves this share of that chance
    rest_chance: float = _number(0.01, 0, 0.04)  # of moving, after a long rest
    odd_chance: float = _number(0.04, 0, 0.05)  # that a scan is a glitch
    walking_drift: float = _number(0.2, 0.01, 1000)  # how fast a walker's scans drift apart
    drift_slack: float = _number(2.5, 0, 100)  # how fast they seem to by chance, for a scan of one reading

    # Clusters
    core_fingerprints: int = _number(180, 10, 3000)
    cluster_fingerprints: int = _number(400, 0, 3000)  # neighbours are added to a core up to this size
    selected_clusters: int = _number(2, 1, 10)
    selection_margin: float = _number(0.04, 0.001, 1)  # a runner-up further behind than this is skipped

    # Discriminant
    shared_aps_only: bool = False
    power: float = _number(2.3, 0.5, 5)  # how much more a loud access point counts than a faint one
    presence_power: float = _number(1.0, 0.1, 1)  # below 1, a network that some scans missed counts more
    levelling: float = _number(0.15, 0, 1)  # 0 keeps a scan's overall loudness, 1 divides it out
    kernel: Literal["sorensen", "gaussian"] = "sorensen"
    gamma: float = _number(2.0, 0.01, 10)  # the kernel is exp(-gamma * distance)
    ridge: float = _number(0.25, 0.01, 1000)  # its regularisation
    classes: Literal["soft", "hard"] = "soft"
    blur_m: float = _number(2.0, 0.01, 1000)  # of soft classes, and of the level map
    evenness: float = _number(0.85, 0, 1)  # 1 takes all advantage from densely surveyed ground
    leniency: float = _number(2.0, 0, 10)  # how readily silences are excused when a scan has many
    sharpness: float = _number(1.5, 0, 10)  # the weight of its scores

    # Level map
    scatter_db: float = _number(8.0, 1, 50)  # of levels around the map
    unheard_dbm: float = _number(-101.0, -150, -60)  # expected of an access point that a place never heard
    level_weight: float = _number(0.25, 0, 5)  # the weight of its fit

    # Recognition. The doubts are added to the log odds on an unsurveyed place. These are operating points: on the
    # public sets, under a tenth of the scans in an unlearned room get another at 90%, and 99% of points are located
    point_doubt: float = _number(-2.5, -30, 30)
    room_doubt: float = _number(-0.23, -30, 30)
    room_firmness: float = _number(1.62, 0, 10)  # a factor on those log odds

    # Particle filter
    particles: int = _number(16, 1, 1000)
    memory: float = _number(0.3, 0, 1)  # the power on the prediction; 1 trusts scans to err independently
    inertia: float = _number(0.3, 0, 0.99)  # at rest, the share of the last belief in the next
    loyalty: float = _number(4.0, 1, 100)  # at rest, an answer stands until another is this many times as likely
    habit: float = _number(5.0, 0, 10)  # the most that recent stays add to the log odds on an unsurveyed place
    reach_m: float = _number(5.0, 0.01, 1000)  # how far particles spread, besides what a walker covers
    estimate: Literal["median", "mean"] = "median"

    # Whether to tune to the survey, follow motion, say `unknown`, and keep up with the card and the access points
    adaptive: bool = True
    reserve_share: float = _number(0.5, 0, 1)  # of a place's routers must be gone before new networks get a say

    # The radius
    radius_scale: float = _number(1.1, 0.01, 1000)

    # Measured on each survey's held-out scans
    usual_error_m: float = _number(4.0, 0.01, 1e9)
    usual_misfit: float = _number(0.35, 0.001, 100)
    usual_novelty: float = _number(0.4, 0.001, 100)
    tolerance: float = _number(0.0, 0, 200)  # taken off the log odds on an unsurveyed place

    given: tuple[str, ...] = ()  # the names of those that training must leave alone

    def __post_init__(self) -> None:
        for each in fields(self)[:-1]:
            value = getattr(self, each.name)
            if each.metadata:
                low, high = each.metadata["range"]
                wanted = f"a {'whole ' if each.type is int else ''}number from {low} to {high}"
                valid = type(value) in (int, each.type) and low <= value <= high
            else:
                choices = get_args(each.type) or (True, False)
                wanted, valid = f"one of {', '.join(map(str, choices)).lower()}", value in choices
            if not valid:
                raise InputError(f"{each.name} must be {wanted}, not {value!r}")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Settings":
        return cls(**{**values, "given": tuple(values["given"])})

    def giving(self, **values: Any) -> "Settings":
        """With values that a user chose."""
        return replace(self, **values, given=tuple(sorted({*self.given, *values})))

    def tuned(self, **values: Any) -> "Settings":
        """With values that training chose, except where a user has."""
        return replace(self, **{name: value for name, value in values.items() if name not in self.given})


NAMES = tuple(each.name for each in fields(Settings)[:-1])
DEFAULT = Settings()
# Training does not depend on these, so they can be changed in a model.
TRACKING_ONLY = (
    *("window_scans", "move_db", "walk_chance", "settling", "rest_chance", "odd_chance"),
    *("walking_drift", "drift_slack", "particles", "memory", "inertia", "loyalty", "habit", "reach_m"),
    *("point_doubt", "reserve_share", "radius_scale"),
)

# A room is one class however large, and is often learned with another card, so its pattern counts and not its loudness.
FOR_ROOMS = {
    "power": 1.2,
    "unheard_dbm": -97.0,
    "presence_power": 0.5,
    "leniency": 3.0,
    "levelling": 1.0,
    "ridge": 1.0,
    "sharpness": 6.0,
    "scatter_db": 5.0,
    "level_weight": 2.4,
    "memory": 0.5,
    "inertia": 0.8,
    "habit": 0.0,
}

# Ngo, Park and Kim, "Kernel Fisher Discriminant Analysis for Indoor Localization", 2015.
# The numbers that it leaves open are set to what served it best on public surveys.
PAPER = Settings(
    cell_m=0.5,
    fingerprints_per_place=20,
    window_scans=5,
    core_fingerprints=100,
    cluster_fingerprints=0,
    selection_margin=0.1,
    shared_aps_only=True,
    power=1.0,
    levelling=0.0,
    kernel="gaussian",
    gamma=0.3,
    classes="hard",
    leniency=0.0,
    sharpness=0.2,
    level_weight=0.0,
    memory=1.0,
    inertia=0.0,
    loyalty=1.0,
    estimate="mean",
    adaptive=False,
)

PRESETS = {"default": DEFAULT, "paper": PAPER}
