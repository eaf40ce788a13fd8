"""Draws the manual's chart: python -m benchmarks.dbscan cpp | python -m benchmarks.chart"""

import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

PICTURE = Path(__file__).parent.parent / "docs" / "images" / "speed.png"


def draw(printed):
    rows = re.findall(r"^\| (.+?) \|.*\| ([\d.]+)x \|$", printed, re.MULTILINE)
    ratios, names = zip(*sorted((float(ratio), name) for name, ratio in rows), strict=True)
    figure = Figure((8, 1 + 0.24 * len(rows)), layout="constrained")
    ax = figure.subplots()
    ax.bar_label(ax.barh(names, ratios), padding=3)
    ax.set(xlabel="Times faster than the C++ package dbscan, on two cores", ymargin=0.01)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    draw(sys.stdin.read())
