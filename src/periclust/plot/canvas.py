"""The figure of every picture."""

from io import BytesIO

from matplotlib import figure


class Figure(figure.Figure):
    """Jupyter shows Matplotlib's own figures only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        drawing = BytesIO()
        self.savefig(drawing, format="png", bbox_inches="tight")
        return drawing.getvalue()
