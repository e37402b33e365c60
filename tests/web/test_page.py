"""The map, in real Chromium."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from fakes.make_demo import plan_png
from fakes.processes import kfdad, until
from kfdad import client, manage
from kfdad.records import Place, Reading, Scan
from kfdad.storage.scanlog import write_log
from tests.support import shared

expect.set_options(timeout=30_000)
NASTY = "<img src=x onerror=alert(1)>"


def inspect(page, expression):
    return page.evaluate(f"import('/static/app.js').then(({{ map }}) => {expression})")


def pixel(page, x, y):
    left, top = inspect(page, f"map.view.projection()({{ x: {x}, y: {y} }})")
    box = page.locator("#map").bounding_box()
    return box["x"] + left, box["y"] + top


def click(page, hint, x, y):
    expect(page.locator("#hint")).to_contain_text(hint)
    page.mouse.click(*pixel(page, x, y))


def answer(page, text):
    page.locator("#answer").fill(text)
    page.keyboard.press("Enter")


def load_plan(page, image, name="plan.png"):
    page.locator("#plan-file").set_input_files({"name": name, "mimeType": "image/png", "buffer": image})


def site():
    return manage.ask("list")["sites"][0]


def points():
    return {(point["x"], point["y"]) for point in manage.ask("points")["points"]}


def visit(page, address):
    page.goto(address)
    expect(page.locator("#position-main")).not_to_have_text("Connecting…")


def test_from_an_empty_machine_to_a_live_position(daemon, open_map, page):
    daemon.start()
    visit(page, open_map())
    load_plan(page, plan_png())
    click(page, "Set the scale", 1, 1)  # it starts out 30 m wide, which is twice its size
    click(page, "other end", 29, 1)
    answer(page, "fourteen")
    answer(page, "14 m")
    expect(page.locator("#hint")).to_contain_text("Drag to pan")
    assert site()["plans"]["0"] == pytest.approx({"x": 0, "y": 0, "width_m": 15, "turn_deg": 0}, abs=0.05)

    page.get_by_role("button", name="Survey a point").click()
    for count, (x, y) in enumerate([(3, 7), (10, 2), (3, 2)], 1):
        daemon.set_world(building="flat", at=(x, y))
        click(page, "click that spot", x, y)
        expect(page.locator("#summary")).to_contain_text(f"at {count} point")
    assert {(round(x, 1), round(y, 1)) for x, y in points()} == {(3, 2), (3, 7), (10, 2)}

    page.get_by_role("button", name="Draw a room").click()
    for corner in [(0.5, 0.5), (6.5, 0.5), (6.5, 6), (0.5, 6), (0.5, 0.5)]:
        click(page, "each corner", *corner)
    answer(page, NASTY)
    expect(page.locator("#position-main")).to_contain_text(NASTY)
    assert inspect(page, "[map.scene.fix.x, map.scene.fix.y]") == pytest.approx([3, 2], abs=1.5)


def test_a_walk_on_a_new_floor(daemon, open_map, page):
    daemon.start().carry_to("hall", scan_s=0.05)
    visit(page, open_map())
    page.get_by_role("button", name="Add a floor").click()
    answer(page, "attic")
    expect(page.locator("#floor")).to_have_value("attic")
    page.get_by_role("button", name="Survey a walk").click()
    click(page, "Click where you stand", 2, 2)
    for turn in [(12, 2), (12, 8)]:
        page.wait_for_timeout(700)
        click(page, "each turn", *turn)
    page.get_by_role("button", name="Finish").click()
    expect(page.locator("#toast")).to_contain_text("Recorded")
    assert {point["floor"] for point in manage.ask("points")["points"]} == {"attic"} and len(site()["visits"]) == 1
    assert all(abs(y - 2) < 0.1 or abs(x - 12) < 0.1 for x, y in points()) and len(points()) > 6


def test_move_delete_undo_pan_and_zoom(surveyed, open_map, page):
    visit(page, open_map())
    before = points()
    click(page, "Drag to pan", 1, 0.92)
    expect(page.locator("#hint")).to_contain_text("8 scans at 1.0, 0.9")
    page.mouse.move(*pixel(page, 1, 0.92))
    page.mouse.down()
    page.mouse.move(*pixel(page, 2, 2), steps=4)
    page.mouse.up()
    assert until(lambda: points() - before).pop() == pytest.approx((2, 2), abs=0.05)
    click(page, "Drag to pan", 2, 2)
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#summary")).to_contain_text(f"at {len(before) - 1} points")
    for undone in ("removing 8 scans", "moving the scans"):
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#toast")).to_contain_text(undone)
    assert points() == before

    x, y = pixel(page, 6, 4)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 100, y + 50, steps=3)
    page.mouse.up()
    scale = inspect(page, "map.view.pxPerM")
    page.mouse.wheel(0, -200)
    until(lambda: inspect(page, "map.view.pxPerM") > scale)
    assert pixel(page, 6, 4) == pytest.approx((x + 100, y + 50), abs=2)


def test_by_keyboard_alone(daemon, open_map, page):
    daemon.start()
    visit(page, open_map())
    for key in ["2", "Shift+ArrowRight", "ArrowUp", "+", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#summary")).to_contain_text("at 1 point")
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
        expect(page.locator("#hint")).to_contain_text(hint)
    assert points().pop()[0] < x
    page.keyboard.press("Control+z")
    expect(page.locator("#toast")).to_contain_text("Undid moving")
    page.keyboard.press("Control+z")
    expect(page.locator("#question")).to_contain_text("scans for good")
    page.keyboard.press("Escape")
    assert points() == {(x, y)}


def test_a_plan_of_another_size_leaves_the_points_and_is_aligned_to_them(surveyed, open_map, page):
    manage.ask(
        "plan", upload=io.BytesIO(plan_png()), floor="0", plan={"x": -0.5, "y": -0.5, "width_m": 15, "turn_deg": 0}
    )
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
    expect(page.locator("#hint")).to_contain_text("Drag to pan")
    assert site()["plans"]["0"] == pytest.approx({"x": -8, "y": -5.5, "width_m": 30, "turn_deg": 0}, abs=0.3)
    assert points() == before


def test_placing_the_site_on_earth(surveyed, open_map, page):
    visit(page, open_map())
    page.get_by_role("button", name="Place on Earth").click()
    for hint, x, degrees in [("a corner", 0.5, "52, 13"), ("opposite", 13.5, "52, 13.000189")]:
        click(page, hint, x, 1)
        answer(page, degrees)
    assert until(lambda: client.get_position().latitude) == pytest.approx(52.00006, abs=3e-5)


def test_a_file_that_is_no_image_and_a_used_address_are_explained(surveyed, open_map, page):
    visit(page, address := open_map())
    load_plan(page, b"<svg/>")
    expect(page.locator("#toast")).to_contain_text("must be a PNG or JPEG")
    page.reload()
    expect(page.locator("#position-main")).to_contain_text("kitchen")
    intruder = page.context.browser.new_page()
    intruder.goto(address)
    expect(intruder.locator("#hint")).to_contain_text("used already")


def test_20000_scans_are_all_drawn_and_closing_the_page_stops_the_scans(daemon, folder, open_map, page):
    def scan(n):
        x, y = n % 200 / 10, n // 200 / 10
        return Scan(n, (Reading("a", -40 - x), Reading("b", -40 - y)), Place(x, y), f"row {n // 200}")

    write_log(folder / "dense.jsonl", map(scan, range(20_000)))
    daemon.start()
    kfdad("import", folder / "dense.jsonl")
    visit(page, open_map())
    expect(page.locator("#summary")).to_contain_text("20,000 scans at 20,000 points")
    assert manage.ask("status")["listeners"] == 1
    page.goto("about:blank")
    until(lambda: manage.ask("status")["listeners"] == 0)


def test_a_real_mall(daemon, open_map, page):
    daemon.start()
    kfdad("import", shared("data/mall-f1/survey.jsonl.gz"))
    with shared("data/mall-f1/plan-F1.png").open("rb") as plan:
        manage.ask("plan", upload=plan, floor="F1", plan={"x": 0, "y": 0, "width_m": 239.82, "turn_deg": 0})
    visit(page, open_map())
    expect(page.locator("#summary")).to_contain_text("Held-out scans err by")
    assert inspect(page, "map.scene.advice.length") == 5


def test_the_demo_shows_a_moving_position(open_map, page):
    visit(page, open_map("demo", "--map"))
    expect(page.locator("#position-main")).to_contain_text("living room")
    expect(page.locator("#position-main")).to_contain_text("kitchen")
    expect(page.locator("#summary")).to_contain_text("Held-out scans err by")
