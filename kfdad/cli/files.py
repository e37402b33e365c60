"""Work on scan logs and models, with no daemon."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kfdad.advice import misplaced_sentence
from kfdad.cli.output import (
    EXISTING_FILE,
    NEW_FILE,
    guard_output,
    json_option,
    progress,
    say,
    say_table,
    yes_option,
)
from kfdad.cli.reading import SURVEY, opened, reading_options
from kfdad.errors import InputError
from kfdad.names import Spellings
from kfdad.records import Scan
from kfdad.site import Site
from kfdad.words import counted

if TYPE_CHECKING:
    from kfdad.importers import Options


class _Files:
    """Surveys and tests of one building, which all get the first one's metres and spellings."""

    def __init__(self, options: "Options") -> None:
        self._options, self._spellings = options, Spellings()
        self.site = Site()

    def scans(self, *paths: Path) -> Iterator[Scan]:
        for number, path in enumerate(paths):
            with opened(path, self._options) as reading:
                source = reading.imported.site
                self.site.name, self.site.geo = self.site.name or source.name, self.site.geo or source.geo
                for scan in source.with_rooms(reading):
                    place = scan.place and self._spellings.of(self.site.in_own_metres(scan.place, source))
                    if source.ignored or source.ignored_names:
                        scan = scan._replace(
                            readings=tuple(r for r in scan.readings if not source.ignores(r.bssid, r.ssid))
                        )
                    yield scan._replace(place=place, visit=f"{number} {scan.visit}")  # two files may each have a "v1"
            if reading.imported.notes:
                reading.say_contents(err=True)
            if not reading.placed:
                raise InputError(f"{path}: {reading.lack_of_places() or 'it has no scans'}")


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
    from kfdad.fields import place as checked
    from kfdad.service.capture import capture
    from kfdad.service.config import read_config
    from kfdad.storage.scanlog import append_to_log, mend_log

    place = checked(parse_place(room, at, floor)) if room or at else None
    written = 0
    mend_log(log)

    def write(scan: Scan) -> None:
        nonlocal written
        append_to_log(log, scan._replace(place=place))
        written += 1
        bar.update()

    with progress("Recording", "scans", count) as bar, contextlib.suppress(KeyboardInterrupt):
        asyncio.run(capture(read_config(config), count, write))
    say(f"Added {counted(written, 'scan')} to {log}.", err=True)


@click.command()
@click.argument("surveys", metavar="SURVEY...", nargs=-1, required=True, type=SURVEY)
@click.option("--output", "-o", metavar="MODEL", required=True, type=NEW_FILE, help="The model file to write.")
@click.option("--site", help="The name that fixes will carry; by default the model file's.")
@click.option("--preset", type=click.Choice(["default", "paper"]), help="`paper` makes the paper's own choices.")
@click.option("--config", type=EXISTING_FILE, help="Take the method's settings from this file.")
@reading_options
@yes_option
def train(
    surveys: tuple[Path, ...],
    output: Path,
    site: str | None,
    preset: str | None,
    config: Path | None,
    options: "Options",
    yes: bool,
) -> None:
    """Make a model from surveys, in any format that `kfdad import` reads."""
    from kfdad import fields
    from kfdad.positioning.settings import PRESETS
    from kfdad.positioning.training import trainer
    from kfdad.positioning.training.findings import findings_for_sites
    from kfdad.positioning.training.survey import tabulate
    from kfdad.service.config import read_config
    from kfdad.storage.arrays import holds_arrays
    from kfdad.storage.modelfile import ModelFile, save_model

    if preset and config:
        raise click.UsageError("give --preset or --config, not both")
    guard_output(output, yes, surveys, holds_arrays)
    name = fields.name(site or output.stem, "the site's name")
    settings = read_config(config).method if config else PRESETS[preset or "default"]
    files = _Files(options)
    survey = tabulate(files.scans(*surveys), settings.cell_m, name)
    with progress("Tuning", "rounds", trainer.ROUNDS) as bar:
        trained = trainer.train(survey, settings, bar.update)
    model, [findings] = trained.model, findings_for_sites(trained)
    model = replace(model, sites=(model.sites[0]._replace(geo=files.site.geo),))
    save_model(output, ModelFile(model, "", [findings]))
    sizes = (len(survey.visit), "distinct scan"), (len(model.places.room), "place"), (len(model.bssids), "access point")
    say(f"Wrote {output}: {', '.join(counted(*size) for size in sizes)}.", err=True)
    if findings.error_m is not None:
        say(f"Mean error on held-out scans: {findings.error_m:.1f} m.", err=True)
    if findings.room_hits is not None:
        say(f"Rooms right on held-out scans: {findings.room_hits:.0%}.", err=True)
    for each in findings.misplaced:
        say(f"Left out {misplaced_sentence(each)}.", err=True)


@click.command()
@click.argument("log", type=EXISTING_FILE)
@click.option(
    "--model", "models", required=True, multiple=True, type=EXISTING_FILE, help="From `kfdad train`; one for each site."
)
@click.option("--no-track", is_flag=True, help="Judge each scan alone.")
def locate(log: Path, models: tuple[Path, ...], no_track: bool) -> None:
    """Print one JSON fix for each scan of a log, as the daemon would."""
    from kfdad.positioning.tracking.matcher import BATCH_CACHE_BYTES
    from kfdad.positioning.tracking.tracker import Tracker
    from kfdad.storage.modelfile import load_model
    from kfdad.storage.scanlog import read_stream

    tracker = Tracker(*(load_model(each).model for each in models), cache_bytes=BATCH_CACHE_BYTES)
    scans = read_stream(log, survey=no_track)
    for scan in scans if sys.stdout.isatty() else progress("Locating", "scans", iterable=scans):
        fix = tracker.judge_alone(scan) if no_track else tracker.step(scan)
        print(json.dumps(fix.to_dict()), flush=not log.is_file())


@click.command()
@click.argument("survey", type=SURVEY)
@click.option("--test", type=SURVEY, metavar="FILE", help="Scans with places. By default, visits are held out.")
@click.option("--report", type=NEW_FILE, metavar="OUT.html", help="Also write a page with plots.")
@click.option(
    "--config", "configs", type=EXISTING_FILE, multiple=True, help="Add a row for its method. Several files may follow."
)
@click.argument("more_configs", metavar="", nargs=-1, type=EXISTING_FILE)
@reading_options
@json_option
@yes_option
def evaluate(
    survey: Path,
    test: Path | None,
    report: Path | None,
    configs: tuple[Path, ...],
    more_configs: tuple[Path, ...],
    options: "Options",
    as_json: bool,
    yes: bool,
) -> None:
    """Measure accuracy on a survey, beside k-NN and the paper's method.

    SURVEY and the test may be in any format that `kfdad import` reads.
    """
    from kfdad.evaluation import experiment, metrics
    from kfdad.service.config import read_config
    from kfdad.storage.files import replacing

    if more_configs and not configs:
        raise click.UsageError("give one survey; a log to test on follows --test, and configurations follow --config")
    configs = (*configs, *more_configs)
    if report:
        guard_output(report, yes, [survey, test or survey, *configs], lambda path: path.suffix.lower() == ".html")
    # By name, unless that would give two rows the same one.
    names = [each.name for each in configs]
    plain = len(set(names)) == len(names) and all(each.suffix for each in configs)
    methods = {each.name if plain else str(each.absolute()): read_config(each).method for each in configs}
    files = _Files(options)
    scans = list(files.scans(survey))
    splits = [(scans, list(files.scans(test)))] if test else experiment.held_out_splits(scans)
    with progress("Evaluating", "runs", len(splits) * experiment.runs_per_split(len(methods))) as bar:
        result = experiment.compare(splits, methods, bar.update)
    tested = len(result.outcomes[experiment.OURS])
    protocol = f"{counted(tested, 'scan')} {f'of {test.name}' if test else experiment.how_held_out(splits)}."
    if "mean_m" in result.summaries()[experiment.OURS]:
        protocol += " Errors are in the plane, over the scans that were located."
    rooms = metrics.by_room(result.outcomes[experiment.OURS])
    if as_json:
        click.echo(json.dumps({"survey": survey.name, "scans": tested, "methods": result.summaries(), "rooms": rooms}))
    else:
        say(f"{survey.name}: {protocol}")
        say_table(metrics.table(result.summaries()), right_from=1)
    if report:
        from kfdad.evaluation.report import report as render

        named = files.site.name
        page = render(f"{named} ({survey.name})" if named else survey.name, protocol, result, splits[0])
        with replacing(report) as file:
            file.write(page.encode(errors="replace"))
