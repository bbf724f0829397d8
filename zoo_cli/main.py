"""The entry point: the commands, the streams they write to, and the exit status."""

import faulthandler
import gc
import importlib.metadata
import logging
import os
import sys
from typing import Annotated

import typer

from zoo_cli import compare, evaluate, export, init, listing, predict, serve, train
from zoo_cli.launcher import LOST

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("init")(init.command)
app.command("compare")(compare.command)
app.command("train")(train.command)
app.command("evaluate")(evaluate.command)
app.command("export")(export.command)
app.command("predict")(predict.command)
app.command("serve")(serve.command)
app.command("list")(listing.command)


def _version(wanted: bool) -> None:
    if wanted:
        print(importlib.metadata.version("attention-zoo"))
        raise typer.Exit


@app.callback()
def _zoo(
    debug: Annotated[
        bool, typer.Option("--debug", help="Show tracebacks and TensorFlow's own log.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_version, is_eager=True)
    ] = False,
) -> None:
    """Train attention models on your own data, export them as SavedModels, and compare them.

    The exit status is 1 if a model failed, 2 for bad input, and 3 if a worker or the disk failed.
    """


def main() -> None:
    gc.set_threshold(50_000)  # At the usual 700, collecting takes a seventh of the imports' time.
    debug = "--debug" in sys.argv  # It may stand before or after the command.
    if not debug:
        _silence_native_libraries()
        # It takes one trace for each of several models for retracing, and warns.
        logging.getLogger("tensorflow").setLevel(logging.ERROR)
    handler = _Notes()
    for package in ("zoo", "savedmodels", "training"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.DEBUG if debug else logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False
    try:
        app([argument for argument in sys.argv[1:] if argument != "--debug"], prog_name="zoo")
    except Exception as error:
        if debug:
            raise
        from savedmodels.systems import describe_failure
        from zoo import InputError, RunError

        if isinstance(error, InputError | RunError):
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2 if isinstance(error, InputError) else LOST)
        print(f"error: {describe_failure(error)} (--debug shows where)", file=sys.stderr)
        sys.exit(1)


class _Notes(logging.Handler):
    """Writes to whatever `sys.stderr` is at the time, which a progress bar replaces."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "note: " if record.levelno >= logging.WARNING else ""
        print(prefix + self.format(record), file=sys.stderr)


def _silence_native_libraries() -> None:
    """TensorFlow and SentencePiece log to descriptor 2 at any level; Python keeps the real one."""
    sys.stderr = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
    faulthandler.enable(sys.stderr)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
