"""The view of rooms, in real Chromium."""

from playwright.sync_api import expect

from fakes.processes import kfdad
from tests.web.page import (
    NASTY,
    answer,
    press,
    shows,
    site,
    visit,
)


def card(page, room):
    return page.locator("#room-list li").filter(has=page.get_by_role("heading", name=room))


def test_a_newcomer_sets_up_a_home_with_no_plan(daemon, open_map, page):
    daemon.start()
    visit(page, open_map())
    for room, name in [("kitchen", "kitchen"), ("office", NASTY), ("kitchen", "pantry"), ("bedroom", "bedroom")]:
        daemon.carry_to(room)
        page.locator("#room-name").fill(name)
        page.keyboard.press("Enter")
        expect(card(page, name)).to_contain_text("scans")
        expect(page.locator("#bar")).to_be_hidden()
    expect(card(page, "pantry")).to_contain_text("Confused with kitchen")
    expect(card(page, "bedroom")).to_have_class("here")
    expect(card(page, "bedroom").locator(".chance")).to_contain_text("%")
    shows(page, "#health", "Confused: kitchen and pantry")

    press(page, "Remove: pantry")
    expect(card(page, "pantry")).to_have_count(0)
    press(page, f"Rename: {NASTY}")
    answer(page, "study")
    press(page, "Rename the site")
    answer(page, "home")
    shows(page, "#site-name", "home")
    press(page, "Learn again: bedroom")
    page.locator("#dialog-yes").click()
    shows(page, "#toast", "Recorded")
    assert [visit["room"] for visit in site()["visits"]] == ["kitchen", "study", "bedroom"]
    page.get_by_text("Why this answer?").click()
    shows(page, "#why-body", "routers for")


def test_it_follows_the_terminal(daemon, open_map, page, survey_file):
    daemon.start()
    visit(page, open_map(), "Rooms")
    for words, room, count in [
        (["learn", "den"], "den", 1),
        (["import", survey_file], "bathroom", 1),
        (["survey", "rename", "bathroom", "spa"], "spa", 1),
        (["survey", "remove", "den"], "den", 0),
    ]:
        kfdad(*words)
        expect(card(page, room)).to_have_count(count)
