"""The page follows the daemon and survives whatever happens to it, in real Chromium."""

import re
import signal

import pytest
from playwright.sync_api import expect

from fakes.building import Laptop, grid, offices
from fakes.processes import kfdad, until
from kfdad import manage
from kfdad.records import Place, Reading, Scan
from kfdad.storage.scanlog import write_log
from tests.support import shared
from tests.web.page import (
    answer,
    inspect,
    press,
    shows,
    site,
    store_plan,
    visit,
)


@pytest.fixture
def two_sites(surveyed, folder):
    write_log(folder / "work.jsonl", Laptop(offices()).survey(grid(offices(), 6, floors=(0, 1)), 4))
    kfdad("import", folder / "work.jsonl", "--site", "work")
    return surveyed


def is_showing(page, site, floor):
    expect(page.locator("#site")).to_have_value(site)
    expect(page.locator("#floor")).to_have_value(floor)


def test_it_follows_the_laptop_unless_another_floor_was_chosen_even_across_a_reload(two_sites, open_map, page):
    visit(page, open_map())
    is_showing(page, "home", "0")
    two_sites.set_world(building="offices", at=(9, 4, 1))
    is_showing(page, "work", "1")
    page.select_option("#floor", "0")
    two_sites.carry_to("kitchen")
    page.reload()
    shows(page, "#position-main", "kitchen")
    is_showing(page, "work", "0")
    press(page, "Follow")
    is_showing(page, "home", "0")


def test_an_undo_shows_where_it_acted(two_sites, open_map, page):
    kfdad("survey", "remove", "--site", "work", "--floor", "1", "--at", "9,4")
    visit(page, open_map())
    press(page, "Undo")
    shows(page, "#toast", "on floor 1 in work")
    is_showing(page, "work", "1")
    assert inspect(page, "state", "m.state.flashes.map(({ x, y }) => [x, y])") == [[9, 4]]


def test_a_frozen_daemon_is_not_shown_as_a_position(surveyed, open_map, page):
    visit(page, open_map())
    shows(page, "#position-age", "just now")
    surveyed.process.send_signal(signal.SIGSTOP)
    shows(page, "#position-age", "s ago")
    shows(page, "#position", "does not answer")
    expect(page.locator("#position")).not_to_contain_text("kitchen")
    surveyed.process.send_signal(signal.SIGCONT)
    shows(page, "#position-main", "kitchen")


def test_while_the_daemon_is_down_a_floor_shows_its_own_points_and_a_reload_recovers(two_sites, open_map, page):
    visit(page, open_map())
    page.select_option("#site", "work")
    shows(page, "#summary", "at 16 points")
    two_sites.stop()
    page.select_option("#floor", "1")
    assert inspect(page, "scene", "[...new Set(m.points().map((point) => point.floor))]") == ["1"]
    page.select_option("#site", "home")
    assert inspect(page, "scene", "m.points()") == []
    page.reload()
    shows(page, "#position", "not running")
    two_sites.start()
    shows(page, "#summary", "at 35 points")


def test_a_site_or_floor_that_was_added_stays_when_another_is_picked(surveyed, open_map, page):
    visit(page, open_map())
    press(page, "Add a floor")
    answer(page, "attic")
    press(page, "Add a site")
    answer(page, "cabin")
    page.select_option("#site", "home")
    page.reload()
    expect(page.locator("#floor option")).to_have_text(["0", "attic"])
    expect(page.locator("#site option")).to_have_text(["home", "cabin"])


def test_the_same_browser_may_come_back_and_no_other(surveyed, open_map, page):
    visit(page, address := open_map())
    for again in (address, address.partition("#")[0]):
        tab = page.context.new_page()
        tab.goto(again)
        shows(tab, "#position-main", "kitchen")
    intruder = page.context.browser.new_page()
    intruder.goto(address)
    shows(intruder, "#position", "used already")


def test_zoomed_in_and_dark_nothing_covers_the_map(surveyed, open_map, page):
    store_plan()
    page.set_viewport_size({"width": 600, "height": 360})
    page.emulate_media(color_scheme="dark")
    visit(page, open_map())
    page.keyboard.press("Control+Shift+Z")
    shows(page, "#toast", "nothing to redo")
    bar, canvas, toast = (page.locator(each).bounding_box() for each in ("#bar", "#map", "#toast"))
    assert bar["y"] + bar["height"] <= canvas["y"]
    assert page.evaluate("({ x, y }) => document.elementFromPoint(x + 9, y + 9).id", toast) == "map"
    expect(page.locator("body")).to_have_css("background-color", "rgb(27, 32, 41)")


def test_each_floor_has_its_own_figure_and_advice_or_says_why_not(daemon, open_map, page):
    daemon.start()
    kfdad("import", shared("data/uji/survey.jsonl.gz"))
    visit(page, open_map())
    summaries = set()
    for floor in site()["floors"]:
        page.select_option("#floor", floor)
        shows(page, "#summary", re.compile("Held-out scans err|no advice"))
        summaries.add(summary := page.locator("#summary").inner_text().partition("floor.")[2])
        assert inspect(page, "scene", "m.advice().worst.length") or re.search("No spot|no advice", summary)
    assert len(summaries) > 8


def test_20000_scans_are_all_drawn_and_closing_the_page_stops_the_scans(daemon, folder, open_map, page):
    def scan(n):
        x, y = n % 200 / 10, n // 200 / 10
        return Scan(n, (Reading("a", -40 - x), Reading("b", -40 - y)), Place(x, y), f"row {n // 200}")

    write_log(folder / "dense.jsonl", map(scan, range(20_000)))
    daemon.start()
    kfdad("import", folder / "dense.jsonl")
    visit(page, open_map())
    shows(page, "#summary", "20,000 scans at 20,000 points")
    assert manage.ask("status")["listeners"] == 1
    page.goto("about:blank")
    until(lambda: manage.ask("status")["listeners"] == 0)


def test_a_real_mall(daemon, open_map, page):
    daemon.start()
    kfdad("import", shared("data/mall-f1/survey.jsonl.gz"))
    with shared("data/mall-f1/plan-F1.png").open("rb") as plan:
        manage.ask("plan", upload=plan, floor="F1", plan={"x": 0, "y": 0, "width_m": 239.82, "turn_deg": 0})
    visit(page, open_map())
    shows(page, "#summary", "Held-out scans err by")
    assert inspect(page, "scene", "m.advice().worst.length") == 5


def test_the_demo_shows_a_moving_position(open_map, page):
    visit(page, open_map("demo", "--map"))
    shows(page, "#position-main", "living room")
    shows(page, "#position-main", "kitchen")
    shows(page, "#summary", "Held-out scans err by")
