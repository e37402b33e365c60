"""Points, walks and drawn rooms, and taking them back, in real Chromium."""

import pytest
from playwright.sync_api import expect

from fakes.make_demo import plan_png
from fakes.processes import until
from kfdad import manage
from tests.web.page import (
    NASTY,
    answer,
    click,
    draw_room,
    inspect,
    load_plan,
    pixel,
    points,
    press,
    shows,
    site,
    visit,
)


def test_from_an_empty_machine_to_a_live_position(daemon, open_map, page):
    daemon.start()
    visit(page, open_map(), "Floor plan")
    load_plan(page, plan_png())
    click(page, "Set the scale", 1, 1)  # it starts out 30 m wide, which is twice its size
    click(page, "other end", 29, 1)
    answer(page, "fourteen")
    answer(page, "14 m")
    shows(page, "#hint", "Drag to pan")
    assert site()["plans"]["0"] == pytest.approx({"x": 0, "y": 0, "width_m": 15, "turn_deg": 0}, abs=0.05)

    press(page, "Survey a point")
    for count, (x, y) in enumerate([(3, 7), (10, 2), (3, 2)], 1):
        daemon.set_world(building="flat", at=(x, y))
        click(page, "click that spot", x, y)
        shows(page, "#summary", f"at {count} point")
    assert {(round(x, 1), round(y, 1)) for x, y in points()} == {(3, 2), (3, 7), (10, 2)}

    press(page, "Draw a room")
    for corner in [(0.5, 0.5), (6.5, 0.5), (6.5, 6), (0.5, 6), (0.5, 0.5)]:
        click(page, "each corner", *corner)
    answer(page, NASTY)
    shows(page, "#position-main", NASTY)
    assert inspect(page, "state", "[m.state.fix.x, m.state.fix.y]") == pytest.approx([3, 2], abs=1.5)


def test_a_walk_on_a_new_floor(daemon, open_map, page):
    daemon.start().carry_to("hall", scan_s=0.05)
    visit(page, open_map(), "Floor plan")
    press(page, "Add a floor")
    answer(page, "attic")
    expect(page.locator("#floor")).to_have_value("attic")
    press(page, "Survey a walk")
    click(page, "Click where you stand", 2, 2)
    for turn in [(12, 2), (12, 8)]:
        page.wait_for_timeout(700)
        click(page, "each turn", *turn)
    press(page, "Finish")
    shows(page, "#toast", "Recorded")
    assert {point["floor"] for point in manage.ask("points")["points"]} == {"attic"} and len(site()["visits"]) == 1
    assert all(abs(y - 2) < 0.1 or abs(x - 12) < 0.1 for x, y in points()) and len(points()) > 6


def test_move_delete_undo_pan_and_zoom(surveyed, open_map, page):
    visit(page, open_map())
    before = points()
    click(page, "Drag to pan", 1, 0.92)
    shows(page, "#hint", "8 scans at 1.0, 0.9")
    page.mouse.move(*pixel(page, 1, 0.92))
    page.mouse.down()
    page.mouse.move(*pixel(page, 2, 2), steps=4)
    page.mouse.up()
    assert until(lambda: points() - before).pop() == pytest.approx((2, 2), abs=0.05)
    click(page, "Drag to pan", 2, 2)
    press(page, "Delete")
    shows(page, "#summary", f"at {len(before) - 1} points")
    for undone in ("removing 8 scans", "moving the scans"):
        press(page, "Undo")
        shows(page, "#toast", undone)
    assert points() == before

    x, y = pixel(page, 6, 4)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 100, y + 50, steps=3)
    page.mouse.up()
    scale = inspect(page, "floor", "m.view.pxPerM")
    page.mouse.wheel(0, -200)
    until(lambda: inspect(page, "floor", "m.view.pxPerM") > scale)
    assert pixel(page, 6, 4) == pytest.approx((x + 100, y + 50), abs=2)


def test_by_keyboard_alone(daemon, open_map, page):
    daemon.start()
    visit(page, open_map(), "Floor plan")
    for key in ["2", "Shift+ArrowRight", "ArrowUp", "+", "Enter"]:
        page.keyboard.press(key)
    shows(page, "#summary", "at 1 point")
    [(x, y)] = points()
    assert x > 10.5 and y > 7
    for key, hint in [
        ("1", "Drag to pan"),
        ("Enter", "scans at"),
        ("m", "where it belongs"),
        ("Shift+ArrowLeft", "where"),
        ("Enter", "Drag"),
    ]:
        page.keyboard.press(key)
        shows(page, "#hint", hint)
    assert points().pop()[0] < x
    page.keyboard.press("Control+z")
    shows(page, "#toast", "Undid moving")
    assert points() == {(x, y)} and inspect(page, "state", "m.state.flashes.length") == 2
    page.keyboard.press("Control+Shift+Z")
    shows(page, "#toast", "Redid moving")
    assert points().pop()[0] < x


def walking(daemon, open_map, page):
    daemon.start().carry_to("hall", scan_s=0.05)
    visit(page, open_map(), "Floor plan")
    press(page, "Survey a walk")
    click(page, "Click where you stand", 2, 2)
    page.wait_for_timeout(600)


def test_in_a_walk_a_click_may_slip_undo_takes_back_a_leg_and_finishing_drops_none_unasked(daemon, open_map, page):
    walking(daemon, open_map, page)
    x, y = pixel(page, 12, 2)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 9, y + 4, steps=3)
    page.mouse.up()
    page.wait_for_timeout(600)
    click(page, "each turn", 2, 12)
    until(lambda: manage.ask("list")["sites"] and any(y > 3 for _, y in points()))
    page.keyboard.press("Control+z")
    until(lambda: all(y < 2.1 for _, y in points()))
    page.wait_for_timeout(2200)
    press(page, "Finish")
    click(page, "Click where you stand now, or the last", 12, 8)
    shows(page, "#toast", "Recorded")
    assert all(abs(y - 2) < 0.1 or abs(x - 12) < 0.1 for x, y in points()) and max(y for _, y in points()) > 7


@pytest.mark.parametrize("keys", [["Control+z"], ["Escape", "d"], ["Escape", "k"]], ids="-".join)
def test_an_unfinished_point_can_be_discarded_and_the_change_before_it_stays(surveyed, open_map, page, keys):
    surveyed.carry_to("hall", scan_s=0.5)
    visit(page, open_map())
    before = points()
    press(page, "Survey a point")
    click(page, "click that spot", 7.5, 4)
    until(lambda: points() - before)
    for key, hint in zip(keys, ["Stay there", "Stopped after"], strict=False):
        shows(page, "#hint", hint)
        page.keyboard.press(key)
    shows(page, "#hint", "click that spot")
    assert before <= points() and len(points() - before) == (keys[-1] == "k")


def test_rooms_lose_a_corner_to_undo_may_have_two_outlines_and_are_erased_by_a_click(surveyed, open_map, page):
    visit(page, open_map())
    press(page, "Draw a room")
    for corner in [(0.2, 0.2), (2, 0.2), (9, 8)]:
        click(page, "each corner", *corner)
    page.keyboard.press("Control+z")
    for corner in [(2, 2), (0.2, 2), (0.2, 0.2)]:
        click(page, "each corner", *corner)
    answer(page, "nook")
    assert len(until(lambda: site()["outlines"])[0]["corners"]) == 4
    draw_room(page, "Nook", (12, 0.2), (13.8, 0.2), (13.8, 2), (12, 2))
    shows(page, "#toast", "Both outlines")
    assert [each["room"] for each in site()["outlines"]] == ["nook"] * 2
    press(page, "Look and edit")
    click(page, "Drag to pan", 0.4, 1.7)
    press(page, "Erase the outline")
    until(lambda: len(site()["outlines"]) == 1)
    assert site()["outlines"][0]["corners"][0][0] > 11


def test_a_point_that_is_moved_takes_its_new_room_and_the_map_keeps_the_focus(surveyed, open_map, page):
    visit(page, open_map())
    click(page, "Drag to pan", 1, 0.92)
    press(page, "Move")
    expect(page.locator("#map")).to_be_focused()
    click(page, "where it belongs", 2, 8.5)
    assert until(lambda: [each["room"] for each in site()["visits"] if abs(each["y"] - 8.5) < 0.1]) == ["kitchen"]
