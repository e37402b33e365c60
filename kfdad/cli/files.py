"""Work on scan logs and models, with no daemon."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from kfdad.cli.output import (
    EXISTING_FILE,
    NEW_FILE,
    counted,
    json_option,
    progress,
    refuse_overwriting,
    say,
    say_table,
)
from kfdad.errors import InputError
from kfdad.records import Scan


def _read_surveys(paths: Sequence[Path]) -> Iterator[Scan]:
    from kfdad.positioning.survey import with_visits
    from kfdad.storage.scanlog import read_log

    for number, path in enumerate(paths):
        usable = False
        for scan in with_visits(progress(f"Reading {path.name}", "scans", iterable=read_log(path, survey=True))):
            usable = usable or bool(scan.place and scan.readings)
            yield scan._replace(visit=f"{number} {scan.visit}")  # two files may each have a visit "v1"
        if not usable:
            raise InputError(f"{path}: the survey is empty: none of its scans has both a place and an access point")


@click.command()
@click.argument("log", type=NEW_FILE)
@click.option("--count", type=click.IntRange(1), help="Stop after this many scans, and not only at Ctrl-C.")
@click.option("--room", help="Label the scans, to make a survey.")
@click.option("--at", metavar="X,Y", help="Label them with a point, in metres.")
@click.option("--floor", help="Label them with a floor.")
@click.option("--config", type=EXISTING_FILE, help="For the back end and the interface.")
def record(
    log: Path, count: int | None, room: str | None, at: str | None, floor: str | None, config: Path | None
) -> None:
    """Append live scans to a scan log."""
    import asyncio
    import contextlib

    from kfdad.cli.learn import parse_place
    from kfdad.service.capture import capture
    from kfdad.service.config import read_config
    from kfdad.storage.fields import place as checked
    from kfdad.storage.scanlog import append_to_log

    place = checked(parse_place(room, at, floor)) if room or at else None
    written = 0

    def write(scan: Scan) -> None:
        nonlocal written
        append_to_log(log, scan._replace(place=place))
        written += 1
        bar.update()

    with progress("Recording", "scans", count) as bar, contextlib.suppress(KeyboardInterrupt):
        asyncio.run(capture(read_config(config), count, write))
    say(f"Added {counted(written, 'scan')} to {log}.", err=True)


@click.command()
@click.argument("surveys", metavar="SURVEY...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option("--output", "-o", metavar="MODEL", required=True, type=NEW_FILE, help="The model file to write.")
@click.option("--site", help="The name that fixes will carry; by default the model file's.")
@click.option("--preset", type=click.Choice(["default", "paper"]), help="`paper` makes the paper's own choices.")
@click.option("--config", type=EXISTING_FILE, help="Take the method's settings from this file.")
def train(surveys: tuple[Path, ...], output: Path, site: str | None, preset: str | None, config: Path | None) -> None:
    """Make a model from scan logs whose scans have places."""
    from kfdad.positioning import training
    from kfdad.positioning.findings import held_out_findings
    from kfdad.positioning.settings import PRESETS
    from kfdad.positioning.survey import tabulate
    from kfdad.service.config import read_config
    from kfdad.storage import fields
    from kfdad.storage.modelfile import ModelFile, save_model

    if preset and config:
        raise click.UsageError("give --preset or --config, not both")
    refuse_overwriting(output, *surveys)
    name = fields.name(site or output.stem, "the site's name")
    settings = read_config(config).method if config else PRESETS[preset or "default"]
    survey = tabulate(_read_surveys(surveys), settings.cell_m)
    with progress("Tuning", "rounds", training.ROUNDS) as bar:
        model, trial = training.train(survey, name, settings, bar.update)
    findings = held_out_findings(survey, trial)
    save_model(output, ModelFile(model, "", findings))
    sizes = (len(survey.visit), "distinct scan"), (len(model.places.room), "place"), (len(model.bssids), "access point")
    say(f"Wrote {output}: {', '.join(counted(*size) for size in sizes)}.", err=True)
    if findings["error_m"] is not None:
        say(f"Mean error on held-out scans: {findings['error_m']:.1f} m.", err=True)
    if findings["room_hits"] is not None:
        say(f"Rooms right on held-out scans: {findings['room_hits']:.0%}.", err=True)


@click.command()
@click.argument("log", type=EXISTING_FILE)
@click.option("--model", required=True, type=EXISTING_FILE, help="From `kfdad train`.")
@click.option("--no-track", is_flag=True, help="Judge each scan alone.")
def locate(log: Path, model: Path, no_track: bool) -> None:
    """Print one JSON fix for each scan of a log, as the daemon would."""
    from kfdad.positioning.matcher import BATCH_CACHE_BYTES
    from kfdad.positioning.tracker import Tracker
    from kfdad.storage.modelfile import load_model
    from kfdad.storage.scanlog import read_log

    tracker = Tracker(load_model(model).model, BATCH_CACHE_BYTES)
    scans = read_log(log, survey=no_track)
    for scan in scans if sys.stdout.isatty() else progress("Locating", "scans", iterable=scans):
        fix = tracker.judge_alone(scan) if no_track else tracker.step(scan)
        print(json.dumps(fix.to_dict()), flush=not log.is_file())


@click.command()
@click.argument("survey", type=EXISTING_FILE)
@click.option("--test", type=EXISTING_FILE, metavar="LOG", help="Scans with places. By default, visits are held out.")
@click.option("--report", type=NEW_FILE, metavar="OUT.html", help="Also write a page with plots.")
@json_option
def evaluate(survey: Path, test: Path | None, report: Path | None, as_json: bool) -> None:
    """Measure accuracy on a survey, beside k-NN and the paper's method."""
    from kfdad.evaluation import experiment, metrics
    from kfdad.storage.files import replacing
    from kfdad.storage.scanlog import read_log

    if report:
        refuse_overwriting(report, survey, test or survey)
    scans = list(_read_surveys([survey]))
    splits = [(scans, list(read_log(test, survey=True)))] if test else experiment.held_out_splits(scans)
    with progress("Evaluating", "runs", len(splits) * len(experiment.METHODS)) as bar:
        result = experiment.compare(splits, bar.update)
    tested = len(result.outcomes[experiment.OURS])
    protocol = f"{counted(tested, 'scan')} {f'of {test.name}' if test else experiment.how_held_out(splits)}."
    if "mean_m" in result.summaries()[experiment.OURS]:
        protocol += " Errors are in the plane, over the scans that were located."
    if as_json:
        click.echo(json.dumps({"scans": tested, "methods": result.summaries()}))
    else:
        say(protocol)
        say_table(metrics.table(result.summaries()), right_from=1)
    if report:
        from kfdad.evaluation.report import report as render

        page = render(survey.name, protocol, result, splits[0])
        with replacing(report) as file:
            file.write(page.encode(errors="replace"))
