"""What all pictures share: their figure, its ticks, and its file."""

from io import BytesIO
from os import PathLike
from pathlib import Path

import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter

from periclust.errors import InputError
from periclust.io.destinations import PICTURE_FORMATS, whole_file


class Figure(matplotlib.figure.Figure):
    """Jupyter shows Matplotlib's own figures only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        drawing = BytesIO()
        self.savefig(drawing, format="png", bbox_inches="tight")
        return drawing.getvalue()


def figure_of(ax: Axes) -> matplotlib.figure.Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def plain_log_ticks(axis: Axis, is_narrow: bool) -> None:
    """Written out in full, at each power of ten, and on a narrow axis at 2 and 5 too."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def save(figure: matplotlib.figure.Figure, path: str | PathLike[str]) -> None:
    """Write a picture to a file, whole or not at all.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        Any figure.
    path : str or path
        Its extension chooses the format: .png, .svg or .pdf.

    Examples
    --------
    >>> import tempfile
    >>> from periclust.plot import clusters
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(clusters([[23.5], [0.5]], [0, 0], box=24), path := Path(folder, "hours.pdf"))
    ...     path.read_bytes()[:4]
    b'%PDF'
    """
    path = Path(path)
    if path.suffix.lower() not in PICTURE_FORMATS:
        raise InputError(
            f"a picture's name must end in {', '.join(PICTURE_FORMATS)}, not {path.name!r}"
        )
    drawing = BytesIO()  # on a full disk, Matplotlib's PDF writer fails without naming the cause
    figure.savefig(drawing, format=path.suffix[1:].lower(), dpi=150, bbox_inches="tight")
    with whole_file(path) as draft:
        draft.write_bytes(drawing.getvalue())
