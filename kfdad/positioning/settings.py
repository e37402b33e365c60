"""The choices within the one pipeline, and the two presets that make them."""

from dataclasses import dataclass
from typing import Literal, get_args, get_type_hints

from kfdad.errors import InputError

MAX_CLUSTER_FINGERPRINTS = 6000
_RANGES: dict[str, tuple[float, float]] = {
    "core_fingerprints": (10, 3000),
    "cluster_fingerprints": (0, 3000),
    "selected_clusters": (1, 10),
    "power": (0.5, 5),
    "levelling": (0, 1),
    "gamma": (0.01, 10),
    "sharpness": (0.1, 5),
    "level_weight": (0, 2),
    "window_scans": (1, 100),
    "memory": (0, 1),
    "room_sharpness": (0.1, 10),
}


@dataclass(frozen=True)
class Settings:
    """docs/method.md gives the evidence for each default. Training tunes some of them."""

    # Places and fingerprints
    cell_m: float = 1.0  # scans this close together are one place
    fingerprints_per_place: int = 3  # small sites get more

    # Clusters
    core_fingerprints: int = 180
    cluster_fingerprints: int = 400  # neighbours are added to a core up to this size
    selected_clusters: int = 2
    selection_margin: float = 0.04  # a runner-up further behind than this is skipped

    # Projector
    shared_aps_only: bool = False
    power: float = 2.0  # how much more a loud access point counts than a faint one
    levelling: float = 0.2  # 0 keeps a scan's overall loudness, 1 divides it out
    kernel: Literal["sorensen", "gaussian"] = "sorensen"
    gamma: float = 2.0
    ridge: float = 0.25
    classes: Literal["soft", "hard"] = "soft"
    blur_m: float = 2.0
    sharpness: float = 1.5
    level_weight: float = 0.25

    # Tracker
    window_scans: int = 12  # the paper's m
    adaptive: bool = True  # follow motion, the Wi-Fi card and changed access points
    particles: int = 48
    memory: float = 0.25  # the power on the prediction; 1 trusts scans to err independently
    estimate: Literal["median", "mean"] = "median"

    # Calibration
    radius_scale: float = 1.7
    usual_strangeness: float = 0.4
    room_sharpness: float = 1.0
    max_strangeness: float = 0.75

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Settings).items():
            value = getattr(self, name)
            if kind in (int, float):
                low, high = _RANGES.get(name, (0.01, 1000))
                wanted = f"a {'whole ' if kind is int else ''}number from {low} to {high}"
                valid = type(value) in (int, kind) and low <= value <= high
            else:
                choices = get_args(kind) or (True, False)
                wanted, valid = f"one of {', '.join(map(str, choices)).lower()}", value in choices
            if not valid:
                raise InputError(f"{name} must be {wanted}, not {value!r}")


DEFAULT = Settings()

# Ngo, Park and Kim, "Kernel Fisher Discriminant Analysis for Indoor Localization", 2015.
# The numbers that it leaves open are set to what served it best on public surveys.
PAPER = Settings(
    cell_m=0.5,
    fingerprints_per_place=20,
    core_fingerprints=100,
    cluster_fingerprints=0,
    selection_margin=0.1,
    shared_aps_only=True,
    power=1.0,
    levelling=0.0,
    kernel="gaussian",
    gamma=0.3,
    classes="hard",
    sharpness=0.2,
    level_weight=0.0,
    window_scans=5,
    adaptive=False,
    memory=1.0,
    estimate="mean",
    max_strangeness=9.0,
)

PRESETS = {"default": DEFAULT, "paper": PAPER}
