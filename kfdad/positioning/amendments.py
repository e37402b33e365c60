"""How today's access points and card differ from the survey's: what `upkeep/` tells `tracking/`."""

from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import Array
from kfdad.positioning.model import Model


class Cells(NamedTuple):
    """What was heard of some access points at some places."""

    place: Array
    ap: Array
    weight: Array
    presence: Array
    dbm: Array

    @classmethod
    def none(cls) -> "Cells":
        return cls(*np.zeros((2, 0), np.intp), *np.zeros((3, 0), np.float32))

    def take(self, chosen: Array) -> "Cells":
        return Cells(*(column[chosen] for column in self))


class Amendments(NamedTuple):
    """New access points take the numbers after the survey's."""

    router: Array  # [access points]
    dropped: Array  # [access points] gone, or held in reserve
    grafts: Cells  # a weight of 1 is as good as a surveyed place
    deaf_below_dbm: float

    @classmethod
    def as_surveyed(cls, model: Model) -> "Amendments":
        return cls(model.networks.router, model.networks.gone, Cells.none(), -np.inf)
