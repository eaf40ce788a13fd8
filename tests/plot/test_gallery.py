import runpy
import sys
from pathlib import Path

from matplotlib.image import imread

GALLERY = Path(__file__).parents[2] / "examples" / "gallery.py"


def test_the_gallery_draws_pictures_in_colour(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["gallery.py", str(tmp_path)])
    runpy.run_path(str(GALLERY), run_name="__main__")
    pictures = [imread(path) for path in tmp_path.glob("*.png")]
    assert len(pictures) == 9
    assert all((pixels[..., 0] != pixels[..., 2]).mean() > 0.005 for pixels in pictures)
