"""Survey one place."""

import contextlib
import sys
from typing import Any

import click

from kfdad import manage
from kfdad.cli.output import counted, printable, progress, say
from kfdad.errors import KfdadError


def parse_numbers(text: str, option: str, form: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != len(form.split(",")):
        raise click.BadParameter(f"write it as {form}, with points for decimals", param_hint=option)
    return numbers


def parse_place(room: str | None, at: str | None, floor: str | None) -> dict[str, Any]:
    x, y = parse_numbers(at, "--at", "X,Y") if at else (None, None)
    return {"room": room, "floor": floor, "x": x, "y": y}


def site_sentence(site: str, is_new: bool) -> str:
    if is_new:
        return f'Started the new site "{site}". `kfdad survey rename` gives it another name.'
    return f'Adding to the site "{site}".'


@click.command()
@click.argument("words", metavar="[ROOM]", nargs=-1)
@click.option("--at", metavar="X,Y", help="A point, in metres.")
@click.option("--floor", help="The floor's name.")
@click.option("--site", metavar="NAME", help="By default, the site that shares access points, or a new one.")
def learn(words: tuple[str, ...], at: str | None, floor: str | None, site: str | None) -> None:
    """Record the room or point where the laptop is.

    It ends by itself. In a large room, run it again at each spot where you use the laptop.
    """
    room = " ".join(words) or None
    if not (room or at):
        raise click.UsageError("name a room, or give --at X,Y")
    session = manage.Session("learn", place=parse_place(room, at, floor), site=site)
    stored = 0

    def on_news(news: manage.Message) -> None:
        nonlocal stored
        if news["type"] == "progress":
            bar.total, stored = max(news["needed"], news["scans"]), news["scans"]
            bar.n = stored
            bar.refresh()
        elif news["type"] == "site":
            bar.write(printable(site_sentence(news["site"], news["new"])))
        else:
            bar.write(f"Warning: {news['message']}. Ctrl-C stops.", sys.stderr)

    try:
        with progress(printable(f"Learning {room or at}"), "scans") as bar:
            result = session.finish(on_news)
    except (KeyboardInterrupt, KfdadError):
        if stored:
            say(f"Kept {counted(stored, 'scan')}. `kfdad survey undo` takes them back.", err=True)
            with contextlib.suppress(KfdadError):
                manage.ask("settle")  # so that the next `where` knows of them
        raise
    say(f"Learned {room or at} from {counted(result['scans'], 'distinct scan')}.")
    if result.get("failure"):
        raise KfdadError(f"the scans are stored, but training failed: {result['failure']}")
    for first, second in result.get("confused", ()):
        say(f"Still confused: {first} and {second}. Learn both again, at other spots.")
    if result.get("room_hits") is not None and not result["confused"]:
        say("No rooms are confused.")
