"""Keep a history of rooms, and report it."""

import shutil
import subprocess
import time
from datetime import date, datetime, timedelta

import click

from kfdad.cli.automation import run_as_service
from kfdad.cli.output import WHEN, json_option, require_yes, say, say_json, say_table, yes_option
from kfdad.integrations import history as kept
from kfdad.integrations.following import follow
from kfdad.words import duration, when

_UNIT = "kfdad-history.service"
_BAR = 20
_LABELS = {
    "unknown": "(in {}, in no known room)",
    "away": "(away from every site)",
    "unavailable": "(no position)",
    "unrecorded": "(not recorded)",
}


def _systemctl(action: str) -> bool:
    command = ["systemctl", "--user", "--quiet", action, "--now", _UNIT]
    return bool(shutil.which(command[0])) and not subprocess.run(command, capture_output=True, check=False).returncode


def _midnight(day: date) -> float:
    return datetime.combine(day, datetime.min.time()).timestamp()


def _label(where: kept.Whereabouts, with_site: bool) -> str:
    if where.room:
        return f"{where.room} ({where.site})" if with_site else where.room
    return _LABELS.get(where.state, f"({where.state})").format(where.site)


def _say_period(title: str, spent: dict[kept.Whereabouts, float]) -> None:
    say(f"{title}: {duration(sum(spent.values())) if spent else 'nothing is recorded yet'}")
    with_site, longest_s = len({each.site for each in spent if each.room}) > 1, max(spent.values(), default=1)
    rows = [
        [
            f"  {_label(where, with_site)}",
            f"{duration(seconds):>12}",
            "\N{FULL BLOCK}" * round(_BAR * seconds / longest_s),
        ]
        for where, seconds in sorted(spent.items(), key=lambda row: row[0].room is None)
    ]
    say_table(rows)


def _report(since: datetime | None, as_json: bool) -> None:
    now, today = time.time(), date.today()
    periods = {"today": _midnight(today), "week": _midnight(today - timedelta(today.weekday()))}
    titles = {"today": "Today", "week": "This week"}
    if since:
        periods, titles = {"since": since.timestamp()}, {"since": f"Since {when(since.timestamp())}"}
    spent = {name: kept.seconds_spent(start, now) for name, start in periods.items()}
    if as_json:
        rows = {
            name: [{**where._asdict(), "seconds": round(seconds, 1)} for where, seconds in each.items()]
            for name, each in spent.items()
        }
        say_json({name: {"from": start, "to": round(now, 1), "stays": rows[name]} for name, start in periods.items()})
        return
    for name, each in spent.items():
        _say_period(titles[name], each)


@click.command()
@click.argument("action", metavar="[on|off|record]", type=click.Choice(["on", "off", "record"]), required=False)
@click.option("--since", type=WHEN, metavar="TIME", help="Instead of today and this week; such as 2027-01-31.")
@json_option
@yes_option
def history(action: str | None, since: datetime | None, as_json: bool, yes: bool) -> None:
    """Show how long the laptop was in each room.

    It is off until `kfdad history on`, and `off` erases it. `record` is what the user unit runs.
    """
    if action == "on":
        kept.turn_on()
        say(f"History is on. It is kept for {kept.RETENTION_DAYS} days, in {kept.history_path()}.")
        if not _systemctl("enable"):
            say(f"The user unit {_UNIT} could not be started, so keep `kfdad history record` running yourself.")
    elif action == "off":
        if kept.history_path().exists() and not yes:
            require_yes("Erase the history of rooms? This cannot be undone.")
        _systemctl("disable")
        kept.erase()
        say("History is off, and erased.")
    elif action == "record":
        run_as_service()
        kept.record(follow())
    else:
        _report(since, as_json)
