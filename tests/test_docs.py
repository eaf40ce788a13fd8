"""The examples in the manual and in the docstrings run, and the manual's links lead somewhere."""

import doctest
import re
import runpy
from importlib import import_module
from pathlib import Path

import pytest

import periclust

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGE = Path(periclust.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


def examples_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples_of(page)), {"__name__": "example"})


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples_give_what_they_show(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    script = runpy.run_path(ROOT / "docs" / "make_reference.py")
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "run docs/make_reference.py"
