"""Write the demo's simulated survey, plan and walk: python -m fakes.make_demo"""

import io
from pathlib import Path

from PIL import Image, ImageDraw

from fakes.building import FLAT_ROOMS, Laptop, flat, grid
from kfdad.site import Outline, Plan, Site
from kfdad.storage.scanlog import encoded, write_log
from kfdad.storage.sitefile import write_site

PIXELS_PER_M = 80
DOORS = ((6, 4, 6, 5), (2, 5.5, 4, 5.5), (7, 5.5, 8, 5.5), (12, 5.5, 13, 5.5), (8, 3.5, 9, 3.5), (14, 4, 14, 5))
FURNITURE = (
    (0.3, 1.6, 1.2, 4.2),
    (1.9, 2.3, 2.6, 3.5),
    (0.2, 8.2, 5.8, 8.8),
    (0.7, 6.1, 1.8, 7.4),
    (8.9, 6.8, 10.7, 8.8),
    (11.2, 8.0, 13.0, 8.8),
    (10.6, 0.3, 13.0, 1.1),
    (6.2, 0.3, 6.7, 2.8),
)


def plan_png() -> bytes:
    def pixels(left: float, bottom: float, right: float, top: float, grow_px: int = 0) -> list[float]:
        box = [(left + 0.5), (9.5 - top), (right + 0.5), (9.5 - bottom)]
        return [value * PIXELS_PER_M + sign * grow_px for value, sign in zip(box, (-1, -1, 1, 1), strict=True)]

    image = Image.new("L", (15 * PIXELS_PER_M, 10 * PIXELS_PER_M), 255)
    draw = ImageDraw.Draw(image)
    for box in FURNITURE:
        draw.rounded_rectangle(pixels(*box), 8, 243, 195, 2)
    for room in FLAT_ROOMS:
        draw.rectangle(pixels(*room[1:5], 4), outline=70, width=9)
    for door in DOORS:
        draw.rectangle(pixels(*door, 5), 255)
    image.save(png := io.BytesIO(), "PNG", optimize=True)
    return png.getvalue()


def main() -> None:
    folder, building = Path(__file__).parent.parent / "kfdad" / "demo", flat()
    folder.mkdir(exist_ok=True)
    survey = Laptop(building).survey([place._replace(room=None) for place in grid(building, 1.8)], 8)
    outlines = [
        Outline("0", name, [(left, bottom), (right, bottom), (right, top), (left, top)])
        for name, left, bottom, right, top, _ in FLAT_ROOMS
    ]
    with (folder / "flat.site").open("wb") as file:
        site = Site("simulated flat", plans={"0": Plan(-0.5, -0.5, 15, 0)}, outlines=outlines)
        write_site(file, site, map(encoded, survey), {"0": plan_png()})

    laptop, walk = Laptop(building, seed=1), []
    for turns in (
        [(3.5, 2), (3, 5), (3.5, 7.2)],
        [(3.5, 7.2), (3, 4.5), (7.5, 4.5), (8, 7.4)],
        [(8, 7.4), (7.5, 4.5), (8.5, 4.5), (8.5, 2), (11.5, 1.8)],
        [(11.5, 1.8), (8.5, 2), (8.5, 4.5), (5, 4.5), (3.5, 2)],
    ):
        walk += laptop.stand(building.at(*turns[0]), 5) + laptop.walk(turns, speed_m_s=0.6)[1:]
    write_log(folder / "walk.jsonl.gz", walk)


if __name__ == "__main__":
    main()
