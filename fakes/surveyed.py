"""The simulated flat, surveyed and trained once for each process."""

import functools

from fakes.building import Laptop, flat, grid
from kfdad.positioning.settings import DEFAULT
from kfdad.positioning.training.survey import tabulate
from kfdad.positioning.training.trainer import train

FLAT = flat()


def trained(scans, settings=DEFAULT, site="home"):
    return train(tabulate(scans, settings.cell_m, site), settings).model


@functools.cache
def flat_survey():
    return Laptop(FLAT).survey(grid(FLAT, 2.0), 8)


@functools.cache
def flat_model():
    return trained(flat_survey())
