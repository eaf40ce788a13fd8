"""Conditions such as `c_q6>0.4`, which are parsed and never evaluated as code."""

import operator
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from periclust.errors import InputError
from periclust.runtime.arrays import Flags

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_FORM = re.compile(rf"\s*([^<>=]+?)\s*({'|'.join(_COMPARISONS)})\s*([^<>=\s][^<>=]*?)\s*")


class Condition(NamedTuple):
    name: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if not (parts := _FORM.fullmatch(text)):
            raise InputError(
                f"--where takes a column, one of < <= == != >= >, and a value, not {text!r}; "
                "give it once for each condition"
            )
        return cls(parts[1], parts[2], parts[3].strip("'\""))

    def __str__(self) -> str:
        return "".join(self)

    def in_seconds(self) -> "Condition":
        """For time stamps, as seconds from 1970 in UTC."""
        try:
            stamp = datetime.fromisoformat(self.value)
        except ValueError:
            raise InputError(f"in --where {self}, give a time such as 2024-01-31T12:00") from None
        return self._replace(value=str(stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp()))

    def holds_for(self, values: Any) -> Flags:
        """Numbers are compared in the precision that they are stored in. NaN never passes."""
        compare, number = _COMPARISONS[self.sign], self._number()
        if values.dtype.kind not in "biuf":
            if compare in (operator.eq, operator.ne):
                return np.asarray(compare(values.astype(str), self.value))
            try:
                values = values.astype(float)
            except (TypeError, ValueError):
                raise InputError(
                    f"in --where {self}, the column holds words, which take only == and !="
                ) from None
        if number is None:
            raise InputError(f"in --where {self}, the column holds numbers, but the value is none")
        with np.errstate(over="ignore"):
            return np.asarray(compare(values, number) & (values == values))

    def _number(self) -> float | None:
        for kind in int, float:
            with suppress(ValueError):
                return None if (number := kind(self.value)) != number else number
        return {"true": 1, "false": 0}.get(self.value.lower())
