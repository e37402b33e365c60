"""The `kfdad` command. Each subcommand's module is imported only when it runs, so that `where` starts fast."""

import importlib
import os
import sys
from typing import Any

import click

from kfdad import __version__
from kfdad.cli.output import Exit, printable
from kfdad.errors import DeniedError, InputError, KfdadError, NotRunningError, RadioError

_SECTIONS = {
    "Position": {"where": "position", "why": "why", "watch": "position", "pause": "position", "resume": "position"},
    "Surveys": {"learn": "learn", "map": "browser", "survey": "survey", "import": "transfer", "export": "transfer"},
    "Using the position": {"on": "automation", "history": "history", "mqtt": "automation", "geoclue": "automation"},
    "The service": {"demo": "demo", "doctor": "doctor", "status": "position", "serve": "serve"},
    "Files, with no service": {"record": "files", "train": "files", "locate": "files", "evaluate": "files"},
}
_MODULES = {command: module for section in _SECTIONS.values() for command, module in section.items()}
_EXITS = {
    InputError: Exit.INPUT,
    NotRunningError: Exit.NOT_RUNNING,
    DeniedError: Exit.DENIED,
    RadioError: Exit.UNAVAILABLE,
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = vars(importlib.import_module(f"kfdad.cli.{_MODULES[cmd_name]}"))
        return next(each for each in module.values() if isinstance(each, click.Command) and each.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                commands = filter(None, (self.get_command(ctx, name) for name in names))
                formatter.write_dl([(f"{each.name:8}", each.get_short_help_str(68)) for each in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KfdadError as error:
            message, status = (
                str(error),
                next((_EXITS[kind] for kind in _EXITS if isinstance(error, kind)), Exit.FAILED),
            )
        except BrokenPipeError:
            # The reader has had enough, as `head` does. Python would complain when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(Exit.OK)
        except OSError as error:
            message, status = (
                f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error),
                Exit.FAILED,
            )
        except ModuleNotFoundError as error:
            message, status = f"this command needs the Python package {error.name}; install it", Exit.FAILED
        except KeyboardInterrupt:
            ctx.exit(Exit.INTERRUPTED)
        click.echo(f"kfdad: {printable(message)}", err=True)
        sys.exit(status)


@click.group("kfdad", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Tell where this laptop is indoors, from Wi-Fi alone."""


def main() -> None:
    # The matrices are small: more threads would only spin, on a battery. Children inherit this.
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    cli(prog_name="kfdad")
