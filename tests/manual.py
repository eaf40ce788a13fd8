"""Runs a page of the manual as its reader would. `python tests/manual.py` redraws its pictures."""

import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from periclust.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = [page for page in PAGES if page.parent.name == "tutorials"]
PICTURE_WIDTH = 800

# These set up a clone, or run its checks and scripts: they are no use of the package.
_SETTING_UP = re.compile(r"(python3? |pip |\.venv/|\.ci/)")


class Block(NamedTuple):
    language: str
    code: str
    shown: str | None  # what the `text` block right below says that it prints


def blocks_of(page):
    pattern = r"^```(\w*)\n((?:(?!```).*\n)*)```\n(?:\n```text\n((?:(?!```).*\n)*)```\n)?"
    found = re.finditer(pattern, page.read_text("utf-8"), re.MULTILINE)
    return [Block(*match.groups()) for match in found]


def pictures_of(page):
    return re.findall(r"!\[.*?\]\(\.\./images/(.+?)\)", page.read_text("utf-8"))


def run_command(line):
    """In this process, unless the line needs a shell."""
    program, *words = shlex.split(line, comments=True)
    if program != "periclust" or "|" in words:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        shell = ["bash", "-o", "pipefail", "-c", line]
        print(subprocess.check_output(shell, env=os.environ | {"PATH": path}, text=True), end="")
        return
    expanded = (sorted(Path().glob(word)) if "*" in word else [word] for word in words)
    try:
        main([str(word) for matches in expanded for word in matches])
    except SystemExit as stop:
        if stop.code:
            raise AssertionError(f"status {stop.code} from: {line}") from None


def run_page(page):
    """Run the blocks in the current folder, and yield each with what it printed."""
    names = {"__name__": "example"}
    for block in blocks_of(page):
        with redirect_stdout(io.StringIO()) as printed:
            if block.language == "python":
                exec(block.code, names)
            elif block.language == "sh":
                for line in block.code.replace("\\\n", "").splitlines():
                    if line and not _SETTING_UP.match(line):
                        run_command(line)
        yield block, printed.getvalue()


def redraw(page):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        list(run_page(page))
        for name in pictures_of(page):
            picture = Image.open(next(Path().rglob(name))).convert("RGB")
            picture.thumbnail((PICTURE_WIDTH, PICTURE_WIDTH), Image.Resampling.LANCZOS)
            small = picture.quantize(128, Image.Quantize.FASTOCTREE)
            small.save(ROOT / "docs" / "images" / name, optimize=True)


if __name__ == "__main__":
    for tutorial in TUTORIALS:
        redraw(tutorial)
