"""What every benchmark shares: choosing sections, timing side by side, and printing tables."""

import argparse
import os
import time
import tracemalloc
from pathlib import Path
from statistics import geometric_mean

from periclust.runtime.workers import count_threads

# Every contender runs on all the cores that the process may use; `taskset` narrows them.
N_THREADS = count_threads(None)
DATA = Path(os.environ["PERICLUST_DATA"]) if "PERICLUST_DATA" in os.environ else None


def run_sections(*sections):
    """Run the functions named on the command line, or all of them."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(by_name))
    names = parser.parse_args().sections or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"no such section: {', '.join(unknown)}")
    for name in names:
        print(f"\n## {by_name[name].__doc__} ({N_THREADS} threads)\n", flush=True)
        by_name[name]()


def race(*contenders, rounds=5, patience=3.0):
    """The best time of each function. They take turns, so that noise hits all alike.

    A contender that has used up `patience` seconds sits out the remaining rounds.
    Call ours once beforehand (checking its result), so that compilation is not timed.
    """
    times = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, own in zip(contenders, times, strict=True):
            if sum(own) < patience:
                start = time.perf_counter()
                contender()
                own.append(time.perf_counter() - start)
    return [min(own) for own in times]


def peak_bytes(function):
    """The most memory that a call holds at once, its result included."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class Table:
    """A Markdown table, printed row by row."""

    def __init__(self, *headings):
        self.ratios = []
        self.row(*headings)
        print("|---" * len(headings) + "|")

    def row(self, *cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def versus(self, label, peer, ours):
        """A row of label, the peer's seconds, our seconds, and their ratio."""
        self.ratios.append(peer / ours)
        self.row(label, f"{peer:.3g} s", f"{ours:.3g} s", f"{peer / ours:.1f}x")

    def summarise(self):
        print(f"\nGeometric mean {geometric_mean(self.ratios):.1f}x, least {min(self.ratios):.1f}x")
