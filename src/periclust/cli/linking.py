"""The options that link rows by more than one distance."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from periclust.errors import InputError

LinkingLength = Annotated[
    float | None,
    Option(
        metavar="B",
        help="Friends-of-friends with an eps of B times the mean separation in the box.",
    ),
]


@dataclass(frozen=True)
class Linking:
    """Links by type, by radius and by bond."""

    heading = "Links by type, radius or bond"

    pair: Annotated[
        list[str] | None,
        Option(
            metavar="A,B=DISTANCE",
            help="Link these two types within this distance, in place of --eps; repeatable. "
            "Other pairs never link.",
        ),
    ] = None
    types: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The column of --pair's types.  [default: type, species, element or name]",
        ),
    ] = None
    radius: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Link within the sum of the radii in this column, plus any --eps or --pair.",
        ),
    ] = None
    bonds: Annotated[bool, Option("--bonds", help="Also link along the topology's bonds.")] = False

    def __bool__(self) -> bool:
        return bool(self.pair or self.types or self.radius or self.bonds)

    def cutoff(self, eps: float | None) -> float | dict[tuple[str, str], float] | None:
        """As `connected` takes it."""
        if not self.pair:
            if self.types:
                raise InputError("--types names the column for --pair, which is not given")
            return eps
        if eps is not None:
            raise InputError("--pair takes the place of a single distance; list every pair instead")
        cutoffs: dict[tuple[str, str], float] = {}
        for text in self.pair:
            names, _, number = text.rpartition("=")
            try:
                (one, other), distance = map(str.strip, names.split(",")), float(number)
            except ValueError:
                raise InputError(
                    f"--pair takes A,B=DISTANCE, as in O,H=1.2, not {text!r}"
                ) from None
            if cutoffs.setdefault((one, other), distance) != distance and distance > 0:
                raise InputError(f"--pair gives {names} two distances")
        return cutoffs


BY_DISTANCE = Linking()
