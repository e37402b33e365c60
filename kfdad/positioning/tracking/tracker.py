"""The online pipeline: `Tracker.step(scan)` gives a fix.

scan -> average the stay -> for each site that knows any of it: select clusters, project, recognise -> belief -> fix
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kfdad.positioning.model import Model
from kfdad.positioning.settings import DEFAULT, Settings
from kfdad.positioning.tracking.answer import Answer, answer
from kfdad.positioning.tracking.belief import Belief, Claim, Whereabouts
from kfdad.positioning.tracking.matcher import CACHE_BYTES, Evidence, Matching
from kfdad.positioning.tracking.recognition import Fit, Recogniser
from kfdad.positioning.tracking.site import Site
from kfdad.positioning.tracking.window import Average, Stay, Window
from kfdad.records import Fix, Scan

# After a longer gap, such as a suspend, the laptop could be anywhere.
FORGET_AFTER_S = 60.0
# With this chance that the last scan was a glitch or a move, another should follow at once. Failed scans get this many.
_DOUBTFUL = 0.15
_RETRIES = 2
# Shorter stays are a walker's, whose scans teach less often.
_SHORTEST_STAY_SCANS = 3
# A stay teaches only if its place is this sure, by more than this many routers.
_SETTLED = 0.7
_MIN_ROUTERS = 1.5
# Its forerunners must have been as sure: on an unsurveyed floor, the odd stay fits by luck.
_RECENCY = 0.3


@dataclass(frozen=True)
class Stages:
    """A caller may replace any of these with something that has the same methods."""

    window: Callable[[Settings], Window] = Window
    matching: Matching = field(default_factory=Matching)
    recognise: Callable[[Fit, Settings, bool], tuple[float, float]] = Recogniser().odds
    belief: Callable[[Sequence[Model], Settings], Belief] = Belief
    learning: bool = True


class Reasoning(NamedTuple):
    """How the latest fix came about, in the likeliest site."""

    site: Site
    average: Average
    evidence: Evidence
    whereabouts: Whereabouts
    answer: Answer


class Tracker:
    def __init__(self, *models: Model, cache_bytes: int = CACHE_BYTES, stages: Stages | None = None) -> None:
        self._stages = stages or Stages()
        self._lesson: Reasoning | None = None
        self._confidence = _SETTLED
        self._untaught = 0.0  # scans since the last lesson
        self.set_sites([Site(model, cache_bytes, self._stages.matching) for model in models])

    def set_sites(self, sites: Sequence[Site]) -> None:
        self.sites = tuple(sites)
        # What is not tuned to a site is the same for all.
        settings = sites[0].model.settings if sites else DEFAULT
        self._learning = self._stages.learning and settings.adaptive
        self._window = self._stages.window(settings)
        self._belief = self._stages.belief([site.model for site in sites], settings)
        self.reset()

    def reset(self) -> None:
        """Forget where the laptop was. What was learned stays."""
        self.learn()
        self._window.reset()
        self._belief.reset()
        self._fix = Fix(-math.inf, "unknown")
        self._levels: dict[str, float] | None = None
        self._glitch, self._failures = 0.0, 0
        self.reasoning: Reasoning | None = None

    @property
    def in_doubt(self) -> bool:
        """The last scan spoke against the last fix, and the next one will decide."""
        return 0 < self._failures <= _RETRIES or (not self._failures and self._glitch > _DOUBTFUL)

    def step(self, scan: Scan) -> Fix:
        elapsed_s = scan.time - self._fix.time
        if not 0 <= elapsed_s <= FORGET_AFTER_S:
            self.reset()
            elapsed_s = 0.0
        if not scan.readings:
            # Where networks were heard just before, this is a failed scan and no evidence of leaving.
            self._failures += self._levels is not None
            self.reasoning = None
            return self._fix._replace(time=scan.time)
        levels, self._failures = scan.levels(), 0
        if levels != self._levels:
            self._levels, follow_walks = levels, self.reasoning is not None and self.reasoning.evidence.mapped
            self._advance(scan.time, self._window.add(scan, follow_walks), elapsed_s)
        elif self._glitch > _DOUBTFUL:
            self._belief.retract()
            self._update(scan.time, self._window.confirm(scan), elapsed_s)
        else:  # a driver's cache, repeated: no new evidence
            self._fix = self._fix._replace(time=scan.time)
        return self._fix

    def judge_alone(self, scan: Scan) -> Fix:
        """The fix for this scan, whatever came just before. Nothing is learned from it."""
        self.reset()
        self._belief.reset(keep_habits=False)
        fix = self.step(scan)
        self._lesson = None
        return fix

    def learn(self) -> None:
        """Take the lesson that the latest scans hold, without waiting for more."""
        lesson, self._lesson, self._untaught = self._lesson, None, 0
        if lesson and self._learning and lesson.answer.fix.site:
            lesson.site.recognised(lesson.average)
            self._confidence += _RECENCY * (lesson.answer.chance - self._confidence)
            settled = min(lesson.answer.chance, self._confidence) >= _SETTLED
            if settled and lesson.evidence.seen.voice.sum() > _MIN_ROUTERS:
                lesson.site.teach(lesson.average, lesson.evidence, lesson.answer.place)

    def _advance(self, time: float, stay: Stay, elapsed_s: float) -> None:
        """A lesson is due when the window has been filled anew, or a stay has ended."""
        spanned = self._lesson.average.scans if self._lesson else 0
        moved = stay.average.scans < spanned / 2 or stay.glitch > _DOUBTFUL
        ended = moved and min(spanned, self._untaught) > _SHORTEST_STAY_SCANS
        if ended or self._untaught >= len(stay.lengths):
            self.learn()
        self._untaught += min(stay.average.scans / _SHORTEST_STAY_SCANS, 1)
        self._update(time, stay, elapsed_s)

    def _update(self, time: float, stay: Stay, elapsed_s: float) -> None:
        found, claims = {}, []
        for number, site in enumerate(self.sites):
            if seen := site.observe(stay.average):
                found[number] = evidence = site.weigh(seen)
                odds = self._stages.recognise(evidence.fit, site.model.settings, evidence.mapped)
                claims.append(Claim(number, evidence.places, evidence.likelihood, *odds))
        self._belief.step(stay, claims, elapsed_s)
        self._glitch = stay.glitch

        # After a glitch, the likeliest site may be one that this scan says nothing of.
        whereabouts = self._belief.likeliest()
        last = self._fix
        self._fix, self._lesson, self.reasoning = Fix(time, "unknown"), None, None
        if whereabouts:
            site, latest = self.sites[whereabouts.model], found.get(whereabouts.model)
            result = answer(time, site.model, whereabouts, latest, last)
            self._fix = result.fix
            self.reasoning = latest and Reasoning(site, stay.average, latest, whereabouts, result)
            self._lesson = self.reasoning if stay.glitch < _DOUBTFUL else None
