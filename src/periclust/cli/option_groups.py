"""Lets a command take a dataclass of options, which Typer and the help see one by one."""

import inspect
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import is_dataclass
from enum import Enum
from typing import Annotated, Any, Literal, get_args, get_origin

from periclust.cli.help_pages import MAIN_OPTIONS


def with_option_groups(command: Callable[..., None], main: Sequence[str]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass.

    The help lists the `main` parameters first, and a group's other fields under its `heading`.
    """
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def run(**given: Any) -> None:
        options = {name: x.value if isinstance(x, Enum) else x for name, x in given.items()}
        for name, group in groups.items():
            options[name] = group(**{field: options.pop(field) for field in fields[name]})
        command(**options)

    headed = {
        field.name: (field, groups[name].heading if name in groups else None)
        for name, parameter in parameters.items()
        for field in fields.get(name, {name: parameter}).values()
    }
    flat = [_for_typer(headed.pop(name)[0], MAIN_OPTIONS) for name in main]
    flat += [_for_typer(field, heading) for field, heading in headed.values()]
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {field.name: field.annotation for field in flat}
    return run


def _for_typer(field: inspect.Parameter, heading: str | None) -> inspect.Parameter:
    kind, option = get_args(field.annotation)
    option = copy(option)  # commands share it
    option.rich_help_panel = heading or option.rich_help_panel
    return field.replace(kind=field.KEYWORD_ONLY, annotation=Annotated[_with_enum(kind), option])


def _with_enum(kind: Any) -> Any:
    """An Enum in place of a Literal, which Typer takes only from 0.19 on."""
    for member in kind, *get_args(kind):
        if get_origin(member) is Literal:
            return Enum("Choice", {word: word for word in get_args(member)})
    return kind
