"""Run the daemon."""

from dataclasses import replace
from pathlib import Path

import click

from kfdad.cli.output import EXISTING_FILE


@click.command()
@click.option("--config", type=EXISTING_FILE, help="Instead of /etc/kfdad/config.yaml.")
@click.option("--replay", type=EXISTING_FILE, metavar="LOG", help="Take scans from a log, while somebody listens.")
@click.option("--speed", type=click.FloatRange(0, min_open=True), metavar="N", help="Replay N times as fast.")
@click.option("--model", type=EXISTING_FILE, help="Serve this model instead of the stored surveys.")
def serve(config: Path | None, replay: Path | None, speed: float | None, model: Path | None) -> None:
    """Run the daemon in the foreground."""
    from kfdad.service import daemon
    from kfdad.service.config import Config, read_config

    def configure() -> Config:
        read = read_config(config)
        read = replace(read, speed=speed or read.speed, model=str(model) if model else read.model)
        return replace(read, backend="replay", replay=str(replay)) if replay else read

    daemon.serve(configure)
