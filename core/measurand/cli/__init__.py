"""The ``measurand`` command. Nothing here imports pandas until a command reads a table."""

import atexit
import gc
import os
from importlib import metadata
from typing import Annotated

import typer

from measurand.cli.catalogue import check_measures, describe_measure, list_measures
from measurand.cli.console import install_signal_handlers, wrap_command
from measurand.cli.families import FamilyCommandGroup

__all__ = ["app", "main"]

app = typer.Typer(
    cls=FamilyCommandGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("list")(wrap_command(list_measures))
app.command("describe")(wrap_command(describe_measure))
app.command("check")(wrap_command(check_measures))


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"measurand {metadata.version('measurand')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Measure the stability of feature selection and the complexity of datasets."""


def main() -> None:
    # Garbage collection while pandas and numba load, and at exit, takes 20% of a short run.
    gc.set_threshold(100_000)
    install_signal_handlers()
    try:
        app(prog_name="measurand")
    finally:
        gc.freeze()
        # atexit runs this first, so the output of a plugin's exit handler goes to stderr too.
        atexit.register(os.dup2, 2, 1)
