"""Group the options in ``--help``, so that the most important come first."""

from collections.abc import Callable
from typing import Any

from typer.core import TyperCommand

_DEFAULT_HEADING = "Other options"


def group_options[F: Callable[..., Any]](groups: dict[str, str]) -> Callable[[F], F]:
    """Set a command's help sections: ``@group_options({"Main options": "--target --task"})``."""

    def attach_groups(function: F) -> F:
        vars(function)["help_groups"] = groups
        return function

    return attach_groups


class GroupedCommand(TyperCommand):
    """A command whose help lists the sections of `group_options`, then the remaining options."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = getattr(self.callback, "help_groups", None)
        if groups is None:
            return super().format_options(ctx, formatter)
        parameters = self.get_params(ctx)
        options = [p for p in parameters if p.param_type_name == "option"]
        options_by_flag = {flag: p for p in options for flag in p.opts}
        sections = {"Arguments": [p for p in parameters if p.param_type_name == "argument"]}
        sections |= {
            name: [options_by_flag[f] for f in flags.split() if f in options_by_flag]
            for name, flags in groups.items()
        }
        listed = [p for section in sections.values() for p in section]
        sections[_DEFAULT_HEADING] = [p for p in options if p not in listed]
        for heading, section in sections.items():
            if records := [record for p in section if (record := p.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(records)
