"""The programs whose text files say more than a header does, or say it in their own way."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from periclust.errors import InputError
from periclust.io.cycles import parse_cycle
from periclust.io.layout import SPACES
from periclust.io.table import Table
from periclust.io.units import unit_in


class Dialect(NamedTuple):
    signature: str = ""  # a pattern for the start of the text
    separator: str | None = None
    header: int | None = None  # the line of names, from 1; 0 for none
    n_preamble: int = 0  # lines above the data
    comments: str = ""  # a pattern for them, anywhere in the file
    missing: tuple[str, ...] = ()  # codes in any column
    missing_by_name: Mapping[str, str] = {}
    annotate: Callable[[Table, str], None] | None = None  # names the columns, given the text


def _codes(names_by_code: Mapping[str, str]) -> dict[str, str]:
    return {name: code for code, names in names_by_code.items() for name in names.split()}


_NDBC = _codes(
    {
        "99": "WSPD GST WVHT DPD APD SPD GSP VIS TIDE",
        "999": "WDIR WD DIR GDR MWD ATMP WTMP DEWP",
        "9999": "PRES BAR GTIME",
    }
)
# Each field of EnergyPlus's weather format, with its code for a missing value.
_EPW_FIELDS = (
    "year month day hour minute flags dry_bulb=99.9 dew_point=99.9 humidity=999 pressure=999999 "
    "extraterrestrial_horizontal=9999 extraterrestrial_normal=9999 infrared=9999 "
    "global_radiation=9999 direct_radiation=9999 diffuse_radiation=9999 global_illuminance=999999 "
    "direct_illuminance=999999 diffuse_illuminance=999999 zenith_luminance=9999 wind_direction=999 "
    "wind_speed=999 sky_cover=99 opaque_sky_cover=99 visibility=9999 ceiling=99999 "
    "weather_observed weather_codes precipitable_water=999 aerosol_depth=.999 snow_depth=999 "
    "days_since_snow=99 albedo=999 rain_depth=999 rain_hours=99"
)
_EPW = dict(field.partition("=")[::2] for field in _EPW_FIELDS.split())


def _epw(table: Table, _text: str) -> None:
    table.names[: len(_EPW)] = list(_EPW)[: len(table.names)]


def _xvg(table: Table, text: str) -> None:
    """The first column is the x axis, and the legends name the others."""
    axes = dict(re.findall(r'(?m)^@\s*([xy])axis\s+label\s+"(.*)"', text))
    legends = re.findall(r'(?m)^@\s*(?:s(\d+)\s+legend|legend\s+string\s+(\d+))\s+"(.*)"', text)
    names = {0: axes.get("x") or "x", 1: axes.get("y", "")}
    if re.search(r"(?m)^\s*&\s*([#@].*\s*)*+[-+.\d]", text):
        raise InputError("it holds several data sets, parted by &; save each in a file of its own")
    errors = re.search(r"(?im)^@\s*TYPE\s+xy((d[xy])+)", text)  # columns that follow each set
    width = 1 + (len(errors[1]) // 2 if errors else 0)
    names |= {int(new or old) * width + 1: name for new, old, name in legends}
    table.names = [names.get(i) or f"column{i}" for i in range(len(table.names))]
    if axes.get("y", "").count("(") == 1:  # gmx energy lists several units there
        for i in range(1, len(table.names)):
            table.facts[i].unit = unit_in(axes["y"])
    table.facts[0].is_index = bool(re.match(r"(?i)time|frame|step|atom|residue", names[0]))


def _colvar(table: Table, text: str) -> None:
    """A restarted run repeats its header further down."""
    first, *later = (line.split() for line in re.findall(r"#! FIELDS(.*)", text))
    if any(names != first for names in later) or len(first) != len(table.names):
        raise InputError("its FIELDS are not the same for all its rows")
    table.names, bounds = first, dict(re.findall(r"#! SET\s+(\S+)\s+(\S+)", text))
    for i, name in enumerate(first):
        table.facts[i].is_index = name == "time"
        if (low := bounds.get(f"min_{name}")) and (high := bounds.get(f"max_{name}")):
            is_open = bounds.get(f"periodic_{name}") == "false"  # a grid has ends all the same
            table.facts[i].cycle = None if is_open else parse_cycle(f"{low}..{high}")


_DIALECTS = {
    "Campbell TOA5": Dialect(r'"?TOA5"?[,;\t]', header=2, n_preamble=4, missing=("INF", "-INF")),
    "NDBC": Dialect(r"#?YY(YY)? +MM +DD +hh", SPACES, 1, missing=("MM",), missing_by_name=_NDBC),
    "EnergyPlus weather": Dialect(
        r"LOCATION,.*\s+DESIGN CONDITIONS", ",", 0, 8, missing_by_name=_EPW, annotate=_epw
    ),
    "GROMACS xvg": Dialect(
        r"(\s*#.*\n)*+\s*@[ \t]*(title|[xy]axis|TYPE|s\d+|with|legend|view|version)[ \t]",
        SPACES,
        0,
        comments=r"^[ \t]*[#@&].*\n?|#.*",
        annotate=_xvg,
    ),
    "PLUMED": Dialect(
        r"(\s*#(?!!).*\n)*+\s*#! FIELDS ", SPACES, 0, comments=r"^#.*\n?", annotate=_colvar
    ),
}


def dialect_of(text: str) -> Dialect:
    return next((d for d in _DIALECTS.values() if re.match(d.signature, text)), Dialect())
