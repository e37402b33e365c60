"""What listening costs with each family of drivers, on a simulated clock."""

import itertools
from statistics import fmean

import pytest

from benchmarks import scanning
from fakes.building import Laptop, flat
from fakes.day import Day
from fakes.drivers import DRIVERS, SWEEP_S
from fakes.surveyed import FLAT, flat_model

KITCHEN, OFFICE = FLAT.rooms["kitchen"].place(), FLAT.rooms["office"].place()
each_driver = pytest.mark.parametrize("driver", DRIVERS, ids=lambda driver: driver.name)


def test_the_simulated_level_is_as_noisy_as_that_of_the_noisiest_public_home():
    assert scanning.stray_share(max(scanning.NOISES_DB)) >= 0.23


@each_driver
def test_a_still_hour_costs_little_of_a_sweep_every_ten_seconds(driver):
    assert scanning.still_hour(KITCHEN, 1, driver=driver, noise_db=4) < (0.05 if driver.honours_channels else 0.33)


def test_disconnected_it_backs_off_further_on_battery():
    assert scanning.still_hour(KITCHEN, 1, on_battery=True) < 0.75 * scanning.still_hour(KITCHEN, 1) < 0.075


@each_driver
def test_the_level_shows_a_move_sooner_than_scans_alone(driver):
    followed_s, alone_s = (
        fmean(scanning.move_s(KITCHEN, OFFICE, seed, driver=driver, noise_db=noise_db) for seed in range(0, 32, 4))
        for noise_db in (3, None)
    )
    assert followed_s < 0.7 * alone_s < 30


@each_driver
def test_even_at_a_walk_the_radio_is_at_home_half_of_the_time(driver):
    assert scanning.busy_share_at_a_walk(driver=driver, noise_db=4) <= 0.5 + 1e-9


def test_while_unknown_it_slows_to_a_sweep_in_five_minutes():
    scans = Day(flat_model(), Laptop(flat(9)), lambda _: KITCHEN).run(3600).scans
    gaps_s = [after.ended_s - before.ended_s - SWEEP_S for before, after in itertools.pairwise(scans)]
    assert gaps_s[:8] == pytest.approx([5, 10, 20, 40, 80, 160, 300, 300], abs=0.01)
