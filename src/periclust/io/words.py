"""Tells a cell that is a value from one that is a word, before any column has a type."""

import re
from collections.abc import Sequence

_BLANKS = r"na n/a <na> nan -nan nat null none ? \n"
_SPREADSHEET_ERRORS = (
    "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! "
    "#nv #wert! #zahl! #bezug! #valeur! #nombre! #n/d #¡div/0! #¡valor! #valor! #valore!"
)
MISSING = ("", *_BLANKS.split(), *_SPREADSHEET_ERRORS.split())

NUMBER = r"[-+\u2212]?[.,]?\d(?:[\d.,]*\d)?\.?(?:e[-+]?\d+)?"
_DATE = r"\d+[-/.]\d+[-/.]\d+"
_CLOCK = r"\d\d?(?::\d\d|\.\d\d\.)[-+.:\d]*(?: ?(?:z|utc|[ap]m))?"
MOMENT = re.compile(rf"{_DATE}(?:[ t]{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_VALUE = re.compile(rf"[<>]?{NUMBER}|\({NUMBER}\)|{NUMBER}-|{MOMENT.pattern}", re.IGNORECASE)


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not is_value(cell)


def count_words(cells: Sequence[str]) -> int:
    return sum(map(is_word, cells))


def mostly_values(cells: Sequence[str]) -> bool:
    others = [cell for cell in cells if not is_value(cell)]
    return len(cells) - len(others) > count_words(others)


def words_of(name: str) -> list[str]:
    """A name in lower case, split at marks and changes of case, less any unit in brackets."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*", " ", name).lower())
