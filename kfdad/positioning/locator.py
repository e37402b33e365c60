"""Several sites on one laptop: each scan goes to the tracker of the site that it sounds like."""

from kfdad.positioning.channels import telling_channels
from kfdad.positioning.features import SILENT_DBM
from kfdad.positioning.tracker import Tracker
from kfdad.records import Fix, Scan


class Locator:
    def __init__(self) -> None:
        self.trackers: dict[int, Tracker] = {}
        self._current: Tracker | None = None

    @property
    def in_doubt(self) -> bool:
        return self._current is not None and self._current.in_doubt

    def reset(self, keep_site: bool = False) -> None:
        if self._current:
            self._current.reset()
        if not keep_site:
            self._current = None

    def step(self, scan: Scan) -> Fix:
        def familiarity(tracker: Tracker) -> tuple[float, bool]:
            known = tracker.adaptation.index
            return sum(each.dbm - SILENT_DBM for each in scan.readings if each.bssid in known), tracker is self._current

        tracker = max(self.trackers.values(), key=familiarity)
        if tracker is not self._current:
            self.reset()
            self._current = tracker
        return tracker.step(scan)

    def channels(self, budget_s: float) -> tuple[int, ...] | None:
        """What to scan next from here; None for everything."""
        if self._current is None or self._current.evidence is None:
            return None
        return telling_channels(self._current.evidence, self._current.adaptation.learned.mhz, budget_s)
