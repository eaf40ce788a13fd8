"""Patterns for how each format starts, where a table could have a file's name."""

_LINE = r"[^\n]*\n"
_NUMBER = r"[ \t]*+[-+]?\.?\d[-+.\dEeDd]*+"
_THREE = rf"(?:{_NUMBER}){{3}}"
_VECTOR = _THREE + _LINE
_COUNT = r"\s*+\d+[ \t]*\n"

LAMMPS_DUMP = r"\s*+ITEM: (TIMESTEP|TIME|UNITS|NUMBER OF \w+)\s*\n"
LAMMPS_DATA = (
    rf"(?=(?:{_LINE})+?[ \t]*\d+[ \t]+atoms\b)"  # in either order
    rf"(?:{_LINE})+?[ \t]*\d+[ \t]+atom types\b"
)
EXTENDED_XYZ = rf"""{_COUNT}.*(?i:\b(lattice["']?\s*=\s*["'[{{]|properties["']?\s*=\s*\S+:))"""
XYZ = (
    _COUNT
    + rf"(?!{_THREE}(?:{_NUMBER})++[ \t]*\n{_THREE})"  # a cloud of points has no comment
    + rf"{_LINE}[ \t]*\S++{_THREE}"
)
VASP = (
    rf"{_LINE}{_NUMBER}{_LINE}(?:{_VECTOR}){{3}}"  # title, scale and cell
    rf"(?:[ \t]*[A-Z]{_LINE})*(?:[ \t]*\d[ \t\d]*+([!#].*)?\n)+"  # symbols and counts
    rf"(?i:[ \t]*s{_LINE})?(?i:[ \t]*([dck]|dir\w*|[ck]art\w*)\b{_LINE}){_VECTOR}"
)
GSD = r"(\xdf\x65){4}"
HDF5 = r"\x89HDF"
TPR = r"(?s).{4,12}VERSION"
DCD = r"(T\0\0\0|\0\0\0T)CORD"
AMBER_NETCDF = r"(?s)CDF.*AMBER"
AMBER_RESTART = rf"{_LINE}[ \t]*\d+(?:[ \t]{_NUMBER})*[ \t]*\n(?:[- \d]{{4}}\.\d{{7}}){{3}}"
AMBER_TEXT = rf"{_LINE}([- \d]{{4}}\.\d{{3}}){{10}}\n"
AMBER_OR_CHARMM_TOPOLOGY = "%VERSION|PSF"
CHARMM = r"(\*.*\n)+\s*\d+( +EXT)? *\n"
DL_POLY = (
    rf"{_LINE}[ \t]*[012][ \t]+[0-7]\b{_LINE}"  # what an atom has, and the kind of boundary
    rf"(timestep|(?:(?:{_VECTOR}){{3}})?[ \t]*[A-Za-z]{_LINE}{_VECTOR})"
)
FHI_AIMS = rf"(?:{_LINE})*?[ \t]*atom(_frac)?{_THREE}[ \t]+[A-Z]"
ASE = "- of Ulm"
TINKER = rf"[ \t]*\d+\b{_LINE}(?:{_THREE}{_VECTOR})?[ \t]*1[ \t]+[A-Za-z]\S*+{_THREE}"
