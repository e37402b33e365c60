"""The report of `kfdad doctor --radio`, which is safe to paste into a bug."""

from collections.abc import Iterator
from statistics import fmean, median

from kfdad import __version__
from kfdad.protocol import Card

# Three channels of a sweep's 13 to 97 should take well under this share of its time.
_HONOURED_SHARE = 0.6


def honours_channels(card: Card) -> bool:
    return card.short_scans_listed and median(card.short_scans_s) < _HONOURED_SHARE * median(card.sweeps_s)


def _seconds(times_s: list[float]) -> str:
    return ", ".join(f"{each:.2f}" for each in times_s) + " s"


def _level(card: Card) -> str:
    levels = card.levels_dbm
    if not levels:
        return "none: not connected, or the driver does not give it"
    said = f"works: {len(levels)} readings span {max(levels) - min(levels):.0f} dB"
    if card.level_in_scan_dbm is None:
        return f"{said}; the sweep did not hear that network"
    return f"{said}, and are {fmean(levels) - card.level_in_scan_dbm:+.0f} dB from the sweep's"


def card_rows(card: Card) -> Iterator[list[str]]:
    stamps = {True: "the driver gives them", False: "only ages", None: "unknown"}[card.boot_stamps]
    yield ["kfdad", f"{__version__}, through {card.backend}"]
    yield ["driver", f"{card.driver or 'unknown'}, on Linux {card.kernel}"]
    yield ["sweeps", f"{_seconds(card.sweeps_s)}; the last heard {card.networks} networks"]
    yield ["three channels", _seconds(card.short_scans_s)]
    yield ["channel list", "honoured" if honours_channels(card) else "ignored"]
    yield ["time stamps", f"{stamps}; those of one sweep span {card.age_spread_s:.1f} s"]
    yield ["random address", {True: "used", False: "refused", None: "not tried"}[card.random_address]]
    yield ["station level", _level(card)]
