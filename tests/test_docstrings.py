"""Every public name documents its parameters and results, and has an example.

test_docs.py runs the examples.
"""

import inspect
import re

import pytest

import periclust
from periclust.algorithms.choosing.eps import EpsSuggestion
from periclust.algorithms.choosing.k import KSuggestion
from periclust.algorithms.choosing.ladder import Sweep
from periclust.algorithms.neighbors.pairs import Pairs
from periclust.algorithms.scores.agreement import Agreement
from periclust.algorithms.shapes.table import Shapes
from periclust.trajectory import Clustered, Event, Frame, Step, Summary

# Records, which document attributes in place of parameters.
RESULTS = [Agreement, EpsSuggestion, KSuggestion, Pairs, Shapes, Sweep]
RESULTS += [Clustered, Event, Frame, Step, Summary]
MODULES = [periclust, periclust.datasets, periclust.plot, periclust.trajectory]
EXPORTED = [getattr(module, name) for module in MODULES for name in module.__all__]
PUBLIC = list(dict.fromkeys([*filter(callable, EXPORTED), *RESULTS]))


def own_methods(cls):
    for name, method in inspect.getmembers(cls, inspect.isroutine):
        is_ours = (getattr(method, "__module__", None) or "").startswith("periclust")
        if is_ours and callable(method) and not name.startswith("_"):
            yield inspect.unwrap(method)


def described(thing, heading):
    """The entries of a section that have a description."""
    section = re.search(rf"(?ms)^{heading}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(thing) or "")
    return set(re.findall(r"(?m)^\**(\w+)(?: : .*)?\n    \S", section[1] if section else ""))


METHODS = [method for thing in PUBLIC if inspect.isclass(thing) for method in own_methods(thing)]
CALLS = [thing for thing in dict.fromkeys(PUBLIC + METHODS) if thing not in RESULTS]


def name_of(thing):
    return thing.__qualname__


@pytest.mark.parametrize("call", CALLS, ids=name_of)
def test_parameters_and_results_are_described(call):
    signature = inspect.signature(call)
    assert described(call, "Parameters") == signature.parameters.keys() - {"self", "cls"}
    if not inspect.isclass(call) and signature.return_annotation is not None:
        assert described(call, "Returns")


@pytest.mark.parametrize("result", RESULTS, ids=name_of)
def test_the_fields_of_results_are_described(result):
    names = {*inspect.get_annotations(result), *vars(result)}
    fields = {name for name in names if not name.startswith("_")}
    members = {name: getattr(result, name, None) for name in fields}
    with_own_text = {
        name
        for name, member in members.items()
        if inspect.isfunction(member) or (isinstance(member, property) and member.__doc__)
    }
    assert fields - with_own_text <= described(result, "Attributes") <= fields


@pytest.mark.parametrize("thing", PUBLIC, ids=name_of)
def test_there_is_an_example(thing):
    assert "Examples\n--------\n>>> " in inspect.cleandoc(thing.__doc__)
