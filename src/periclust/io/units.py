"""Units of measurement, as far as a row of units or a column's name shows them."""

import re

_PREFIXED = "m|g|s|l|L|t|A|K|V|W|Wh|J|N|Pa|bar|Hz|eV|mol|M|cal|S|Gy|Sv|Bq|pc|yr|rad|lx|cd|Da|ohm|Ω"
_WORDS = (
    "deg(?:ree)?s?[ _]?(?:[a-z]|celsius|kelvin|fahrenheit|north|east|true)?|rad(?:ian)?s|[cf]|"
    "(?:centi|milli|kilo|micro|nano)?(?:meter|metre|gram|sec|second|volt|watt|bar)s?|"
    "h|hrs?|hours?|min|minutes?|mn|d|dy|days?|mo|months?|years?|utc|gmt|ft|feet|in|inch(?:es)?|"
    "n?mi|miles?|mph|kph|kmh|mps|kts?|knots?|mb|atm|psi|mmhg|inhg|ppm|ppb|ppt|psu|ntu|db|rpm|lbs?|"
    "pct|percent|counts?|celsius|kelvin|fahrenheit|angstroms?|å|au|px|pixels?|tenths|oktas?|"
    "units?|unitless|dimensionless|per|usd|eur"
)
_ATOM = rf"(?:[kMGThdcmµμunpf]?(?:{_PREFIXED})|(?i:{_WORDS})|[°º] ?[A-Za-z]?|[%‰℃℉$€])"
_POWER = r"(?:\^|\*\*)?[-⁻]?[1-4¹²³]?"
_UNIT = re.compile(rf"(?:1/)?{_ATOM}{_POWER}(?:[ /*.·]+{_ATOM}{_POWER}){{0,5}}")
_SYNONYMS = {
    r"^(deg(ree)?s?|[°º])[ _]?([tnew]|north|east|true)?$": "deg",
    "radians?": "rad",
    "met(er|re)s?": "m",
    "sec(ond)?s?": "s",
    "f(ee|oo)t": "ft",
    "kilo": "k",
    "centi": "c",
    "milli": "m",
}
_IN_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")


def is_unit(cell: str) -> bool:
    """In a row of its own, any word in brackets is one."""
    cell = cell.strip()
    bracketed = _IN_BRACKETS.fullmatch(cell)
    return bool(_UNIT.fullmatch(cell) or (bracketed and re.search(r"[^\d.,\s]", bracketed[1])))


def unit_in(name: str) -> str:
    """The unit that ends a name, as in `speed (m/s)` or `pressure_hPa`, or else nothing."""
    if bracketed := _IN_BRACKETS.search(name):
        return bracketed[1] if _UNIT.fullmatch(bracketed[1]) else ""
    stem, _, suffix = name.rpartition("_")
    # One letter, or a word such as `min`, more often tells two sensors or statistics apart.
    is_plain = suffix == "m" or (len(suffix) > 1 and suffix not in ("min", "in", "count"))
    forms = suffix, suffix.lower().replace("pa", "Pa")
    return suffix if stem and is_plain and any(map(_UNIT.fullmatch, forms)) else ""


def canonical(unit: str) -> str:
    """One spelling for a unit, so that two can be compared."""
    unit = unit.strip(" ()[]").lower()
    for pattern, short in _SYNONYMS.items():
        unit = re.sub(pattern, short, unit)
    return unit
