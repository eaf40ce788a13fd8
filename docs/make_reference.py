"""Writes docs/reference.md from the docstrings: `python docs/make_reference.py`."""

import inspect
from pathlib import Path

import periclust

PAGE = Path(__file__).with_name("reference.md")
MODULES = [periclust, periclust.datasets, periclust.plot, periclust.trajectory]


def entry(name, thing, level):
    """A heading, the signature without annotations, and the docstring as it is written."""
    signature = inspect.signature(thing)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    call = f"{name}{inspect.Signature(parameters)}"
    return f"{'#' * level} {name}\n\n```text\n{call}\n\n{inspect.getdoc(thing)}\n```\n"


def own_methods(cls):
    """Those that periclust defines and documents, leaving out what scikit-learn supplies."""
    for name, method in inspect.getmembers(cls, inspect.isroutine):
        is_ours = (getattr(method, "__module__", None) or "").startswith("periclust")
        if is_ours and method.__doc__ and not name.startswith("_"):
            yield name, method


def public_names(module):
    for name in getattr(module, "__all__", dir(module)):
        thing = getattr(module, name)
        is_ours = getattr(thing, "__module__", "").startswith(module.__name__)
        if is_ours and not name.startswith("_"):
            yield name, thing


def reference():
    parts = ["# Reference\n\nGenerated from the docstrings by `python docs/make_reference.py`.\n"]
    for module in MODULES:
        parts.append(f"## {module.__name__}\n")
        for name, thing in public_names(module):
            parts.append(entry(name, thing, 3))
            if inspect.isclass(thing):
                parts += [entry(f"{name}.{key}", method, 4) for key, method in own_methods(thing)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
