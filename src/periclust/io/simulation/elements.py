"""Chemical symbols and their masses, from ASE's tables."""

from typing import Any

import numpy as np

from periclust.io.simulation.atoms import looked_up
from periclust.io.simulation.libraries import library
from periclust.runtime.arrays import Floats

UNKNOWN = "X"


def symbols_of(words: Any) -> Any:
    """Each word as a chemical symbol, or X if it is none."""
    # Type numbers and atom names need no table, and so no extra.
    likely = {word for word in set(words.tolist()) - {UNKNOWN} if word.isalpha() and len(word) < 3}
    known = library("ase.data").atomic_numbers if likely else ()
    return looked_up(words, {w: w.capitalize() for w in likely if w.capitalize() in known}, UNKNOWN)


def symbols_of_numbers(numbers: Any) -> Any:
    symbols = np.array(library("ase.data").chemical_symbols, object)
    return symbols[np.where((numbers > 0) & (numbers < len(symbols)), numbers, 0)]


def masses_of_elements(words: Any) -> Floats | None:
    """None unless every word is a chemical symbol."""
    symbols = symbols_of(words)
    if not len(symbols) or (symbols == UNKNOWN).any():
        return None
    table = library("ase.data")
    masses = dict(zip(table.chemical_symbols, table.atomic_masses, strict=True))
    return np.asarray(looked_up(symbols, masses, np.nan))
