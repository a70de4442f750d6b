"""Pictures and figures show what they are given, and are files of the kind that they are named."""

import io
import xml.etree.ElementTree as ET

import matplotlib.image
import numpy as np
import pytest

from azjax import UserError
from azjax.drawing.pictures import board_picture
from azjax.drawing.plots import plot_metrics, plot_sweep
from azjax.drawing.svg import BLUE, ORANGE, Picture, caption, tiled

ODD_NAME = "<b>$x^$\x1b[31m"


def shades(*heat):
    """The colour and the opacity of each shaded point of a board of one row, and the numbers."""
    board = np.zeros((1, len(heat)), int)
    drawn = ET.fromstring(board_picture(board, [], board, heat=np.array(heat)).svg)
    squares = [(e.get("fill"), float(e.get("opacity"))) for e in drawn if e.get("opacity")]
    return squares, [e.text for e in drawn if e.text][1 + len(heat) :]


def test_negative_heat_has_a_colour_of_its_own():
    assert shades(0.25, 0, -0.25, -1) == (
        [(BLUE, 0.5), (ORANGE, 0.5), (ORANGE, 1)],
        ["25", "-25", "-100"],
    )


def test_a_share_has_the_same_colour_in_every_picture():
    assert shades(0.09, 0.09)[0][0] == shades(0.09, 0.81)[0][0] == (BLUE, 0.3)
    assert shades(1, -4)[0] == [(BLUE, 0.5), (ORANGE, 1)]


def test_heat_that_is_small_everywhere_is_still_drawn():
    assert shades(0.004, -0.003, 0.0001)[1] == ["0.4", "-0.3"]
    assert shades(0.9, 0.004)[1] == ["90"] and shades(0, 0) == ([], [])
    with pytest.raises(UserError, match="NaN"):
        shades(0.5, np.nan)


def test_a_picture_is_saved_as_svg_or_png_by_its_ending(tmp_path):
    picture = tiled([[board_picture(np.int8([[1, -1]]), [], np.zeros(2))], [caption("words", 90)]])
    with pytest.raises(UserError, match=r"end the name in \.svg or \.png"):
        picture.save(tmp_path / "p.jpg")
    with pytest.raises(UserError, match="too large for a PNG"):
        Picture(10**4, 10**4, "").save(tmp_path / "large.png")
    picture.save(tmp_path / "p.SVG")
    picture.save(tmp_path / "p.png")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.SVG", "p.png"]
    assert (tmp_path / "p.SVG").read_text("utf-8") == picture.svg
    lightness = matplotlib.image.imread(tmp_path / "p.png")[..., :3].mean(axis=-1)
    assert lightness[67, 67] < 0.2 and lightness[67, 123] == 1  # the two stones
    assert lightness[-45:].min() < 0.3  # the caption's letters


def test_any_metric_is_plotted_against_time_or_positions():
    lines = [{"seconds": 60 * n, "positions": 7 * n, "mine": n * n, "note": "a"} for n in (1, 2)]
    (panel,) = plot_metrics({"run": lines, "other": []}, "mine", "positions").axes
    assert (panel.get_title(), panel.get_xlabel()) == ("mine", "positions")
    assert panel.lines[0].get_xydata().tolist() == [[7, 1], [14, 4]]
    mine, _ = plot_metrics({"run": lines}, ["mine", "speed"]).axes
    assert mine.lines[0].get_xydata().tolist() == [[1, 1], [2, 4]]
    with pytest.raises(UserError, match="no run has the metric note; choose from mine, positions"):
        plot_metrics({"run": lines}, "note")
    with pytest.raises(UserError, match="did you mean time"):
        plot_metrics({"run": lines}, against="tim")


def test_control_characters_are_spelt_out_in_every_svg():
    assert "".join(ET.fromstring(caption(ODD_NAME, 50).svg).itertext()) == r"<b>$x^$\x1b[31m"
    row = {"variant": ODD_NAME, "elo": 0, "seconds": 1, "positions": 1, "elo_interval": None}
    row |= {"difference": None, "difference_interval": None}
    metrics = {"seconds": 1, "positions": 1}
    results = {"variants": [row], "curves": [row], "baseline": ODD_NAME, "clock": "cpu"}
    for figure in plot_sweep(results, "time"), plot_metrics({ODD_NAME: [metrics]}):
        figure.savefig(drawn := io.BytesIO(), format="svg")
        ET.fromstring(drawn.getvalue())
        assert rb"\x1b[31m" in drawn.getvalue()
