"""Help in sections, as plain text. Typer's own panels need Rich, which is slow and reads markup."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

MAIN_OPTIONS, MORE_OPTIONS = "Main options", "More options"
_OPTION_WIDTH = 22  # a longer name gets a line of its own


class CommandHelp(TyperCommand):
    """The arguments, the main options, and then the others under their headings."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {"Arguments": [], MAIN_OPTIONS: [], MORE_OPTIONS: []}
        for parameter in self.get_params(ctx):
            term, text = parameter.get_help_record(ctx) or ("", "")
            text = text.replace("\\[", "[")  # older Typers escape defaults for Rich, used or not
            if parameter.param_type_name == "argument":  # whose term may name a Python type
                sections["Arguments"].append((parameter.metavar, text))
            else:
                heading = getattr(parameter, "rich_help_panel", None) or MORE_OPTIONS
                sections.setdefault(heading, []).append((term, text))
        for heading, rows in sections.items():
            _write_section(formatter, heading, rows, _OPTION_WIDTH)


class ProgramHelp(TyperGroup):
    """The commands under their headings, each with the whole first line of its help."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {}
        for name, command in self.commands.items():
            summary = (command.help or "").partition("\n")[0]
            sections.setdefault(vars(command)["rich_help_panel"], []).append((name, summary))
        sections["Options"] = [option.get_help_record(ctx) for option in self.get_params(ctx)]
        for heading, rows in sections.items():
            _write_section(formatter, heading, rows, max(map(len, self.commands)))


def _write_section(formatter: Any, heading: str, rows: Iterable[Any], width: int) -> None:
    if aligned := [(name.ljust(width), text) for name, text in rows]:
        with formatter.section(heading):
            formatter.write_dl(aligned, col_max=width)
