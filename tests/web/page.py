"""Working the page as a user does."""

import io

from playwright.sync_api import expect

from fakes.make_demo import plan_png
from kfdad import manage

expect.set_options(timeout=30_000)
NASTY = "<img src=x onerror=alert(1)>"
FLAT_PLAN = {"x": -0.5, "y": -0.5, "width_m": 15, "turn_deg": 0}


def inspect(page, module, expression):
    """`m` is the module."""
    return page.evaluate(f"import('/static/{module}.js').then((m) => {expression})")


def pixel(page, x, y):
    left, top = inspect(page, "floor", f"m.view.projection()({{ x: {x}, y: {y} }})")
    box = page.locator("#map").bounding_box()
    return box["x"] + left, box["y"] + top


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def press(page, name):
    page.get_by_role("button", name=name).click()


def click(page, hint, x, y):
    shows(page, "#hint", hint)
    page.mouse.click(*pixel(page, x, y))


def draw_room(page, name, *corners):
    press(page, "Draw a room")
    for corner in [*corners, corners[0]]:
        click(page, "each corner", *corner)
    answer(page, name)


def store_plan(image=None):
    manage.ask("plan", upload=io.BytesIO(image or plan_png()), floor="0", plan=FLAT_PLAN)


def answer(page, text):
    page.locator("#answer").fill(text)
    page.keyboard.press("Enter")


def load_plan(page, image, name="plan.png"):
    page.locator("#plan-file").set_input_files({"name": name, "mimeType": "image/png", "buffer": image})


def site():
    return manage.ask("list")["sites"][0]


def points():
    return {(point["x"], point["y"]) for point in manage.ask("points")["points"]}


def visit(page, address, tab=None):
    page.goto(address)
    expect(page.locator("#summary")).not_to_be_empty()
    if tab:
        press(page, tab)
    inspect(page, "live", "m.reload()")
