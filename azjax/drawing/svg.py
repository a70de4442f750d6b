"""Pictures, drawn as SVG with no library. Each has a background, so it reads on any theme."""

import dataclasses
import html
from pathlib import Path
from typing import Any

from azjax.drawing.text import printable
from azjax.errors import UserError, require_extra
from azjax.paths import expanded

# Blue and orange from Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, SKY, ORANGE, PEACH = "#0060a0", "#a8d8f5", "#d55e00", "#fde3cf"
INK, PAPER, GREY, WOOD = "#1b1b1b", "#fbfaf7", "#77726a", "#e9c98b"
MAX_PIXELS = 50_000_000


@dataclasses.dataclass(frozen=True)
class Picture:
    """It shows itself in a notebook."""

    width: float
    height: float
    body: str = dataclasses.field(repr=False)

    @property
    def svg(self) -> str:
        """The whole document."""
        size = f'width="{self.width:g}" height="{self.height:g}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {self.width:g} '
            f'{self.height:g}" font-family="sans-serif"><rect {size} fill="{PAPER}"/>'
            f"{self.body}</svg>"
        )

    @property
    def png(self) -> bytes:
        """At twice the size, for sharp text. It needs the `plots` extra."""
        require_extra("resvg_py", "plots")
        import matplotlib
        import resvg_py

        zoom = min(2.0, (MAX_PIXELS / (self.width * self.height)) ** 0.5)
        if zoom < 1:
            raise UserError("this picture is too large for a PNG; end the name in .svg.")
        # matplotlib's own font, since a server may have none.
        font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
        fonts: dict[str, Any] = {"font_files": [str(font)], "sans_serif_family": "DejaVu Sans"}
        return resvg_py.svg_to_bytes(self.svg, zoom=zoom, skip_system_fonts=True, **fonts)

    def encoded(self, path: str | Path) -> bytes:
        """The contents of a `.svg` or a `.png` file of this name."""
        ending = Path(path).suffix.lower()
        if ending not in (".svg", ".png"):
            raise UserError(f"{path} names no picture format; end the name in .svg or .png.")
        return self.png if ending == ".png" else self.svg.encode()

    def save(self, path: str | Path) -> None:
        """Writes a `.svg` or a `.png` file, by the name's ending."""
        expanded(path).write_bytes(self.encoded(path))

    def _repr_svg_(self) -> str:
        return self.svg


def element(name: str, content: str = "", /, **attributes: float | str) -> str:
    """
    >>> element("text", "a<b", font_size=9.04)
    '<text font-size="9">a&lt;b</text>'
    """
    texts = {k: v if isinstance(v, str) else f"{round(v, 1):g}" for k, v in attributes.items()}
    listed = "".join(f' {key.replace("_", "-")}="{text}"' for key, text in texts.items())
    words = html.escape(printable(content))  # XML has no way to hold a control character.
    return f"<{name}{listed}>{words}</{name}>" if content else f"<{name}{listed}/>"


def label(
    x: float, y: float, words: object, size: float = 12, fill: str = INK, anchor: str = "middle"
) -> str:
    """Text whose middle is at height `y`."""
    place = {"x": x, "y": y + 0.35 * size}
    return element("text", str(words), **place, font_size=size, fill=fill, text_anchor=anchor)


def segment(x1: float, y1: float, x2: float, y2: float, stroke: str, width: float = 1) -> str:
    """A straight line, in the colour `stroke`."""
    return element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, stroke_width=width)


def caption(words: str, width: float) -> Picture:
    """One centred line of text."""
    return Picture(width, 26, label(width / 2, 13, words, 13))


def table(rows: list[list[str]], widths: list[float]) -> Picture:
    """The first row holds the headings. `widths` are the columns', in pixels."""
    body = [segment(8, 26, sum(widths), 26, GREY)]
    for index, row in enumerate(rows):
        for column, cell in enumerate(row):
            body.append(label(10 + sum(widths[:column]), 14 + 24 * index, cell, 13, anchor="start"))
    return Picture(sum(widths) + 10, 24 * len(rows) + 6, "".join(body))


def tiled(rows: list[list[Picture]]) -> Picture:
    """One picture of several, given as rows from the top, each from the left."""
    body, width, top = [], 0.0, 0.0
    for row in rows:
        left = 0.0
        for picture in row:
            body.append(f'<g transform="translate({left:g} {top:g})">{picture.body}</g>')
            left += picture.width
        width, top = max(width, left), top + max(picture.height for picture in row)
    return Picture(width, top, "".join(body))
