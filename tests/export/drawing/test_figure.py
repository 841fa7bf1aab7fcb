from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from geodp import GeodpError


def colour_at(ax, x, y):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    column, row = ax.transData.transform((x, y)).astype(int)
    return np.asarray(canvas.buffer_rgba())[-row, column, :3].tolist()


def test_points_are_drawn_at_their_coordinates(gridded):
    ax = gridded([[0, 0], [500, 0]], "britain").plot(Figure().add_subplot())
    assert sum(colour_at(ax, 100_000, 1_000_000)) < 300
    assert colour_at(ax, 100_000, 200_000) == colour_at(ax, 600_000, 1_000_000) == [255] * 3


def test_a_box_may_cross_the_antimeridian(uneven):
    release = uneven("antimeridian")
    ax = release.plot(Figure().add_subplot(), bbox=(179, -18, -179, -16))
    assert (*ax.get_xlim(), *ax.get_ylim()) == pytest.approx((179, 181, -18, -16))
    with pytest.raises(GeodpError, match="covers none"):
        release.plot(Figure().add_subplot(), bbox=(0, -18, 1, -16))


def test_a_png_carries_the_statement_and_takes_any_title(uneven, tmp_path):
    uneven().export(tmp_path / "a.png", title=r"$\broken{ <b> $")
    with Image.open(tmp_path / "a.png") as image:
        assert "differential privacy" in image.text["Description"]


def test_labels_stay_text_in_a_notebook(uneven):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(uneven(slices=("<script>$x^$",))._repr_html_())
    assert tags == {"div", "table", "tr", "th", "td", "img"}
    assert "<script>$x^$" in texts
