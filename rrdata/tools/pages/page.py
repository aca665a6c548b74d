"""A page that is built from top to bottom. Everything given to it is shown as text, never as markup."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import jinja2

from rrdata import geometry
from rrdata.geometry import Floats, Size, Warp
from rrdata.imaging import Canvas, Photo, encode
from rrdata.utils import InputError, write_atomically

_LONGEST_SIDE = 1400


class Mark(NamedTuple):
    """A box that the browser draws on a picture.

    Attributes:
        xywh: its left, top, width and height in the picture's pixels.
        colour: as CSS names it.
        title: shown under the pointer.
    """

    xywh: Sequence[float]
    colour: str
    title: str


class Picture(NamedTuple):
    """A chart or a photo.

    Attributes:
        uri: its data.
        size: the width and height in which its marks are measured.
        caption: shown below it.
        marks: boxes to draw on it.
    """

    uri: str
    size: Size
    caption: str
    marks: Sequence[Mark] = ()

    @classmethod
    def of_photo(cls, path: Path, caption: str, marks: Sequence[Mark]) -> Self:
        """The photo at `path`, shrunk to suit a screen, with a `caption` and `marks` in its own pixels."""
        photo = Photo(path)
        size = geometry.scaled_size(photo.size, min(_LONGEST_SIDE / max(photo.size), 1))
        pixels = Canvas.of(photo).moved(Warp.resizing(photo.size, size), size).render()
        content = base64.b64encode(encode(pixels, ".jpg", quality=85)).decode()
        return cls(f"data:image/jpeg;base64,{content}", photo.size, caption, marks)


class Page:
    """One HTML file that needs no other, and runs no script.

    Args:
        generator: what made it, by which it is later told from a user's own file.
        title: its first heading.
    """

    def __init__(self, generator: str, title: str) -> None:
        self.generator, self.title = generator, title
        self._blocks: list[dict[str, Any]] = []

    def section(self, heading: str, *paragraphs: str) -> None:
        """Add a `heading` and some `paragraphs`."""
        self._blocks.append({"heading": heading})
        self.text(*paragraphs)

    def text(self, *paragraphs: str) -> None:
        """Add `paragraphs`."""
        self._blocks.append({"paragraphs": paragraphs})

    def table(self, name: str, rows: Sequence[Sequence[Any]], shades: Floats | None = None) -> None:
        """Add a table.

        Args:
            name: its id in the page.
            rows: its cells. The first row and the first column are headers.
            shades: how dark each of the other cells is, from 0 to 1.
        """
        self._blocks.append(
            {"name": name, "rows": rows, "shades": None if shades is None else shades.tolist()}
        )

    def charts(self, *charts: Picture) -> None:
        """Add `charts`, side by side where there is room."""
        self._blocks.append({"pictures": charts, "layout": "charts"})

    def photos(self, photos: Sequence[Picture], legend: Mapping[str, str]) -> None:
        """Add `photos` at the page's full width, under a `legend` from each kind of mark to its colour."""
        self._blocks.append({"pictures": photos, "layout": "photos", "legend": legend})

    def write(self, path: Path) -> None:
        """Write the page to `path`, in place of any earlier one from the same generator."""
        require_replaceable(path, self.generator)
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("rrdata.tools.pages", ""), autoescape=True
        )
        template = environment.get_template("page.html")
        write_atomically(
            path, template.render(generator=self.generator, title=self.title, blocks=self._blocks)
        )


def is_page_from(path: Path, generator: str) -> bool:
    """Whether `path` is a page that names this `generator` as its own."""
    return path.is_file() and f'<meta name="generator" content="{generator}">'.encode() in path.read_bytes()


def require_replaceable(path: Path, generator: str) -> None:
    """Refuse a `path` that holds anything but a page from this `generator`, or that cannot be a file's."""
    if path.exists() and not is_page_from(path, generator):
        raise InputError(f"{path} exists and was not written by {generator}; choose another folder")
    if not (nearest := next(folder for folder in path.absolute().parents if folder.exists())).is_dir():
        raise InputError(f"{nearest} is a file; choose a folder")
