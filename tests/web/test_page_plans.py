"""Loading, scaling and aligning plans, and placing them on Earth, in real Chromium."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from fakes.make_demo import plan_png
from fakes.processes import until
from kfdad import client, manage
from tests.web.page import (
    answer,
    click,
    draw_room,
    inspect,
    load_plan,
    points,
    press,
    shows,
    site,
    store_plan,
    visit,
)


def test_a_plan_of_another_size_leaves_the_points_and_is_aligned_to_them(surveyed, open_map, page):
    store_plan()
    visit(page, open_map())
    before = points()
    # Three times the pixels, with a margin all round that halves the flat within it.
    padded = Image.new("L", (3600, 2400), 255)
    padded.paste(Image.open(io.BytesIO(plan_png())).resize((1800, 1200)), (900, 600))
    padded.save(jpeg := io.BytesIO(), "JPEG")
    load_plan(page, jpeg.getvalue(), "plan.jpg")
    for x, y in [min(before), max(before)]:
        click(page, "Align the plan", x, y)
        click(page, "where the plan shows", 7 + (x - 7) / 2, 4.5 + (y - 4.5) / 2)
    shows(page, "#hint", "Drag to pan")
    assert site()["plans"]["0"] == pytest.approx({"x": -8, "y": -5.5, "width_m": 30, "turn_deg": 0}, abs=0.3)
    assert points() == before


def test_the_scale_comes_before_the_first_point_and_what_was_clicked_stays_with_the_drawing(daemon, open_map, page):
    daemon.start()
    visit(page, open_map(), "Floor plan")
    load_plan(page, plan_png())
    shows(page, "#hint", "Set the scale")
    press(page, "Survey a point")
    click(page, "Set the scale first", 1, 1)
    click(page, "other end", 29, 1)
    answer(page, "14000")
    shows(page, "#question", "15.0 km wide")
    press(page, "Type it again")
    answer(page, "28")
    shows(page, "#hint", "Drag to pan")
    press(page, "Survey a point")
    click(page, "click that spot", 6, 14)
    shows(page, "#summary", "at 1 point")
    draw_room(page, "kitchen", (1, 12), (13, 12), (13, 19))
    until(lambda: site()["outlines"])
    press(page, "Set the scale")
    click(page, "Set the scale", 1, 1)
    click(page, "other end", 29, 1)
    answer(page, "1400 cm")
    until(lambda: site()["plans"]["0"]["width_m"] < 16)
    assert points().pop() == pytest.approx((3, 7), abs=0.1)
    assert site()["outlines"][0]["corners"][2] == pytest.approx([6.5, 9.5], abs=0.1)


def test_points_with_metres_of_their_own_are_asked_about(surveyed, open_map, page):
    store_plan()
    visit(page, open_map())
    before = points()
    press(page, "Set the scale")
    click(page, "Set the scale", 0, 0)
    click(page, "other end", 14, 0)
    answer(page, "28")
    press(page, "No, they are right")
    until(lambda: site()["plans"]["0"]["width_m"] > 29)
    assert points() == before


def pdf_of_two_pages():
    pages = [Image.new("L", (100, 100)), Image.open(io.BytesIO(plan_png()))]
    pages[0].save(pdf := io.BytesIO(), "PDF", save_all=True, append_images=pages[1:])
    return pdf.getvalue()


SVG = b"""<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 15 10" onload="alert(1)">
<script>alert(2)</script>
<rect x=".5" y=".5" width="14" height="9" fill="none" stroke="black" stroke-width=".1"/></svg>"""


@pytest.mark.parametrize("kind", ["pdf", "svg"])
def test_a_pdf_or_an_svg_becomes_a_picture(daemon, open_map, page, kind):
    daemon.start()
    visit(page, open_map(), "Floor plan")
    load_plan(page, SVG if kind == "svg" else pdf_of_two_pages(), f"plan.{kind}")
    if kind == "pdf":
        shows(page, "#question", "2 pages")
        answer(page, "2")
    shows(page, "#hint", "Set the scale")
    manage.ask("image", download=(stored := io.BytesIO()), floor="0")
    assert (image := Image.open(stored)).format == "PNG" and image.width / image.height == pytest.approx(1.5, abs=0.01)


def half_a_jpeg():
    Image.open(io.BytesIO(plan_png())).save(jpeg := io.BytesIO(), "JPEG")
    return jpeg.getvalue()[: jpeg.tell() // 2]


def test_a_bad_file_replaces_no_plan_and_one_that_is_stored_does_not_kill_the_page(surveyed, open_map, page):
    store_plan()
    visit(page, open_map())
    for content, cause in [
        (half_a_jpeg(), "cut short"),
        (b"", "is empty"),
        (b"text", "must be a PNG"),
        (b"<b", "SVG is damaged"),
    ]:
        load_plan(page, content)
        shows(page, "#toast", cause)
    assert len(manage.ask("log")["changes"]) == 2
    store_plan(plan_png()[:40])
    page.reload()
    shows(page, "#toast", "image is damaged")
    shows(page, "#position-main", "kitchen")
    press(page, "Undo")
    until(lambda: inspect(page, "scene", "Boolean(m.backdrop())"))


@pytest.mark.parametrize(
    ("wrong", "doubt"),
    [(["13, 52", "13.000189, 52"], "may be swapped"), (["52, 13", "52, 13.00041"], "as 28.2 m on Earth")],
    ids=["swapped", "too long"],
)
def test_placing_the_site_on_earth_doubts_slips_and_keeps_the_clicks(surveyed, open_map, page, wrong, doubt):
    visit(page, open_map())
    press(page, "Place on Earth")
    for hint, x, degrees in zip(["a corner", "opposite"], [0.5, 13.5], wrong, strict=True):
        click(page, hint, x, 1)
        answer(page, degrees)
    shows(page, "#hint", doubt)
    press(page, "Correct them")
    for before, degrees in zip(wrong, ["52°N 13°E", "(52,0; 13,000189)"], strict=True):
        expect(page.locator("#answer")).to_have_value(before)
        answer(page, degrees)
    shows(page, "#earth", "52.00000° N, 13.00000° E")
    assert until(lambda: client.get_position().latitude) == pytest.approx(52.00006, abs=3e-5)
    assert inspect(page, "geometry", f"m.northDeg({site()['geo']})") == pytest.approx(0, abs=1)


def test_coordinates_are_read_as_people_paste_them(surveyed, open_map, page):
    visit(page, open_map())
    berlin, rio = (52.51628, 13.3777), (-22.95, -43.21)
    for text, meant in {
        "52.51628, 13.37770": berlin,
        "52°30'58.6\"N 13°22'39.7\"E": berlin,
        "52° 30\u2032 58,6\u2033 N, 13° 22\u2032 39,7\u2033 E": berlin,
        "52.51628° N, 13.3777° E": berlin,
        "N 52° 30.977' E 13° 22.662'": berlin,
        "13.3777E 52.51628N": berlin,
        "52,51628 13,3777": berlin,
        "52,51628, 13,3777": berlin,
        "[52.51628,13.3777]": berlin,
        "\u221222.95 \u221243.21": rio,
        "22.95 S 43.21 W": rio,
        "52,13": (52, 13),
        "52.51628": None,
        "52 N 13 N": None,
        "52°70' 13°": None,
    }.items():
        read = page.evaluate("async (text) => (await import('/static/coordinates.js')).parseDegrees(text)", text)
        assert (read and tuple(read.values())) == (meant and pytest.approx(meant, abs=2e-5)), text
