"""Survey one place."""

import contextlib
import sys
from typing import Any

import click

from kfdad import manage
from kfdad.advice import verdict, warnings_after_learning
from kfdad.cli.output import confirm, printable, progress, say, yes_option
from kfdad.errors import DoubtError, KfdadError
from kfdad.protocol import Recorded
from kfdad.records import decoded
from kfdad.words import counted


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
@click.option("--replace", is_flag=True, help="Let this recording take the place of the earlier ones there.")
@yes_option
def learn(
    words: tuple[str, ...], at: str | None, floor: str | None, site: str | None, replace: bool, yes: bool
) -> None:
    """Record the room or point where the laptop is.

    It ends by itself. In a large room, run it again at each spot where you use the laptop.
    """
    room = " ".join(words) or None
    if not (room or at):
        raise click.UsageError("name a room, or give --at X,Y")
    request = {"place": parse_place(room, at, floor), "site": site, "replace": replace}
    try:
        result = _record(str(room or at), careful=sys.stdin.isatty() and not yes, **request)
    except DoubtError as doubt:
        confirm(f"{doubt}. Learn it all the same?")
        result = _record(str(room or at), **request)
    say(f"Learned {room or at} from {counted(result.scans, 'distinct scan')}.")
    if result.health.failure:
        raise KfdadError(f"the scans are stored, but training failed: {result.health.failure}")
    for warning in warnings_after_learning(room, result.scans, result.health):
        say(f"Warning: {warning}.", err=True)
    for sentence in verdict(room, result.health) if room else ():
        say(sentence)


def _news_sentence(news: manage.Message) -> str:
    if news["type"] == "site":
        return site_sentence(news["site"], news["new"])
    if news["type"] == "replaced":
        return f"Replaced {counted(news['scans'], 'earlier scan')}. `kfdad survey undo` brings them back."
    if news["joined"]:
        return 'This place links the site "{other}" to "{site}", so they are now one: "{site}".'.format(**news)
    return 'The site "{other}" hears the same networks as "{site}". They stay two, and are told apart.'.format(**news)


def _record(name: str, **request: Any) -> Recorded:
    session = manage.Session("learn", request)
    stored = change = 0

    def on_news(news: manage.Message) -> None:
        nonlocal stored, change
        change = news.get("change", change)
        if news["type"] == "progress":
            bar.total, stored = max(news["needed"], news["scans"]), news["scans"]
            bar.n = stored
            bar.refresh()
        elif news["type"] == "warning":
            bar.write(f"Warning: {printable(news['message'])}. Ctrl-C stops.", sys.stderr)
        else:
            bar.write(printable(_news_sentence(news)))

    try:
        with progress(printable(f"Learning {name}"), "scans") as bar:
            return decoded(Recorded, session.finish(on_news))
    except (KeyboardInterrupt, KfdadError):
        if stored:
            say(f"Kept {counted(stored, 'scan')}, as change {change}. `kfdad survey undo` takes them back.", err=True)
            with contextlib.suppress(KfdadError):
                manage.ask("settle")  # so that the next `where` knows of them
        raise
