"""The examples in the manual and in the docstrings run, and give what they show."""

import doctest
import re
import runpy
import shutil
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
from manual import PAGES, ROOT, TUTORIALS, blocks_of, pictures_of, run_page

import periclust
from periclust.distributed import cluster

PACKAGE = Path(periclust.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    runpy.run_path(ROOT / "examples" / "sample_files.py")["write_all"](folder)
    return folder


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a page in a folder of its own, and compares what it prints with what it shows."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    # Threads start in a moment. The tests of Dask's commands use processes.
    monkeypatch.setattr(cluster, "_IGNORE_CTRL_C", "import signal\n")
    in_threads = partial(cluster.local_cluster, processes=False, protocol="tcp://")
    monkeypatch.setattr(cluster, "local_cluster", in_threads)

    def follow(page):
        loosely = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        for block, printed in run_page(page):
            if block.shown is not None:
                assert doctest.OutputChecker().check_output(block.shown, printed, loosely), printed

    return follow


@each(TUTORIALS)
def test_a_tutorial_needs_no_files_and_makes_its_pictures(page, follow):
    follow(page)
    assert pictures_of(page)
    assert set(pictures_of(page)) <= {path.name for path in Path().rglob("*.png")}


@each([page for page in PAGES if blocks_of(page) and page not in TUTORIALS])
def test_a_pages_examples_run(page, samples, follow):
    shutil.copytree(samples, Path(), dirs_exist_ok=True)
    follow(page)


def test_no_block_escapes_by_naming_no_language():
    languages = {block.language for page in PAGES for block in blocks_of(page)}
    assert languages <= {"python", "sh", "text", "py", "dockerfile"}


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples_give_what_they_show(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted
    assert not failed


@each(PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", ["", ".datasets", ".plot", ".trajectory"])
def test_the_reference_lists_every_public_name(module):
    module = import_module(f"periclust{module}")
    public = {f"{module.__name__}.{n}" for n in module.__all__ if callable(getattr(module, n))}
    pages = "".join(page.read_text("utf-8") for page in PAGES if page.parent.name == "reference")
    assert public - set(re.findall(r"^::: (.+)", pages, re.MULTILINE)) == set()


def test_the_version_is_the_same_everywhere():
    assert f"\nversion: {periclust.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {periclust.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
