"""Several sites on one laptop."""

from statistics import fmean

import pytest

from fakes.building import Laptop
from fakes.surveyed import FLAT, flat_model, flat_survey, trained
from kfdad.positioning.model import Label
from kfdad.positioning.settings import DEFAULT
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.positioning.training.survey import SiteScans, tabulate_sites
from kfdad.positioning.training.trainer import train
from tests.positioning.situations import (
    LAP,
    OFFICES,
    mean_error_m,
    office_model,
    office_survey,
    rooms_model,
    rooms_survey,
    stand_in,
    tour,
)


def joint_model(*parts):
    return train(tabulate_sites([SiteScans(Label(name), scans) for name, scans in parts], 1.0), DEFAULT).model


def test_sites_are_told_apart_by_what_is_heard():
    tracker = Tracker(flat_model(), office_model())
    scans = stand_in(Laptop(FLAT), "hall", 2) + Laptop(OFFICES, time=2e9).stand(OFFICES.at(9, 4), 2)
    assert [tracker.step(scan).site for scan in scans] == ["home", "home", "office", "office"]


def test_a_flat_split_in_two_gives_the_same_rooms_each_with_its_site():
    work = ("office", "hall")
    parts = [
        (name, [s for s in rooms_survey() if (s.place.room in work) == (name == "work")]) for name in ("home", "work")
    ]
    scans = tour(Laptop(FLAT, 1))
    whole, split = (list(map(Tracker(model).step, scans)) for model in (rooms_model(), joint_model(*parts)))
    assert [fix.room for fix in split] == [fix.room for fix in whole]
    assert all((fix.site == "work") == (fix.room in work) for fix in split if fix.room)


def test_two_models_of_one_flat_share_the_belief():
    work = ("office", "kitchen")
    models = [
        trained([s for s in rooms_survey() if (s.place.room in work) == (name == "work")], site=name)
        for name in ("home", "work")
    ]
    tracker, scans = Tracker(*models), tour(Laptop(FLAT, 1))
    assert fmean(tracker.step(scan).room == scan.place.room for scan in scans) > 0.85


def test_a_site_for_each_floor_gives_the_same_floors_and_errors():
    split = joint_model(*((f"floor {n}", [s for s in office_survey() if s.place.floor == n]) for n in "01"))
    scans = [scan for floor in (0, 1) for scan in Laptop(OFFICES, 3, time=2e9 + 1e4 * floor).walk(LAP, floor)]
    assert mean_error_m(Tracker(split).step, scans) == pytest.approx(
        mean_error_m(Tracker(office_model()).step, scans), rel=0.03
    )
    tracker = Tracker(split)
    assert fmean(tracker.step(scan).site == f"floor {scan.place.floor}" for scan in scans) > 0.97


def test_two_sites_never_share_coordinates():
    """Each has its own origin, so a point between the two would be in neither."""
    east = [s._replace(place=s.place._replace(x=s.place.x + 500)) for s in flat_survey() if s.place.x > 6]
    tracker = Tracker(joint_model(("west", [s for s in flat_survey() if s.place.x <= 6]), ("east", east)))
    fixes = list(map(tracker.step, Laptop(FLAT, 1).walk([(2, 4.5), (12, 4.5)] * 3, speed_m_s=0.3)))
    assert {(fix.site, fix.x > 500, fix.radius_m < 6) for fix in fixes} == {("west", False, True), ("east", True, True)}
