"""The entry point: the commands, the streams they write to, and the exit status."""

import collections
import gc
import importlib.metadata
import logging
import os
import sys
from typing import Annotated

import typer

from zoo_cli import compare, evaluate, export, init, listing, predict, serve, train
from zoo_cli.launcher import LOST
from zoo_cli.native_log import hide_native_log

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

    The exit status is 1 if a model failed, 2 for bad input, 3 if a worker or a GPU failed or
    the disk is full, and 4 if a model fails the gate of `zoo evaluate --baseline`.
    """


def main() -> None:
    gc.set_threshold(50_000)  # At the usual 700, collecting takes a seventh of the imports' time.
    debug = "--debug" in sys.argv  # It may stand before or after the command.
    # Otherwise TensorFlow takes all the memory of every GPU, even to serve one small model.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if not debug:
        hide_native_log()
        # It takes one trace for each of several models for retracing, and warns.
        logging.getLogger("tensorflow").setLevel(logging.ERROR)
    handler = _Notes()
    for package in ("zoo_io", "zoo", "savedmodels", "training", "zoo_cli"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.DEBUG if debug else logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False
    try:
        try:
            app([argument for argument in sys.argv[1:] if argument != "--debug"], prog_name="zoo")
        finally:
            _flush_output()
    except Exception as error:
        if debug:
            raise
        status, message = _explain(error)
        print(f"error: {message}", file=sys.stderr)
        sys.exit(status)


def _flush_output() -> None:
    """Meet a full disk here. When Python flushes at its exit, it prints a traceback instead."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` has had enough.
            raise


def _explain(error: Exception) -> tuple[int, str]:
    """Return the exit status and the message for an error that has ended a command."""
    from zoo_io.errors import InputError, RunError, describe_failure
    from zoo_io.files import lack_of_space

    if isinstance(error, RunError):
        return LOST, str(error)
    # An InputError may quote the user's text, so only what led to it is searched.
    if cause := lack_of_space(error.__context__ if isinstance(error, InputError) else error):
        return LOST, (
            f"the disk is full ({cause}). Make room where the output goes and in the temporary "
            "folder (TMPDIR), and run the command again."
        )
    if isinstance(error, InputError):
        return 2, str(error)
    return 1, f"{describe_failure(error)} (--debug shows where)"


class _Notes(logging.Handler):
    """Writes to whatever `sys.stderr` is at the time, which a progress bar replaces."""

    def __init__(self) -> None:
        super().__init__()
        self._recent_notes: collections.deque[str] = collections.deque(maxlen=100)

    def emit(self, record: logging.LogRecord) -> None:
        message = self.format(record)
        if record.levelno < logging.WARNING:
            print(message, file=sys.stderr)
        elif message not in self._recent_notes:  # A command may read one file several times.
            self._recent_notes.append(message)
            print(f"note: {message}", file=sys.stderr)
