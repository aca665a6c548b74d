"""Pascal VOC's XML files, as LabelImg, CVAT, Roboflow and Label Studio write them."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from rrdata.formats.annotations import MAX_NUMBER, Rows, around_points, around_turned
from rrdata.formats.foreign import foreign_format
from rrdata.formats.names import class_name
from rrdata.formats.sizes import fit_only_turned, require_pixels, require_size
from rrdata.formats.split import Labels
from rrdata.formats.table import read_bytes
from rrdata.geometry import Floats, Size
from rrdata.utils import FileError

_RADIANS, _DIFFICULT, _TRUNCATED, _OCCLUDED = range(4, 8)  # the columns after the box
# What tools write in place of a flag.
_WORDS = dict.fromkeys(("", "unspecified", "none", "false", "no"), "0") | {"true": "1", "yes": "1"}


class VocFile(NamedTuple):
    """What one XML file says."""

    names: list[str]  # each object's class
    values: Floats  # (N, 8) xyxy, then its angle and its flags
    size: Size | None

    @property
    def drawn_upright(self) -> bool:
        """Whether the boxes show that the sides of `size` are swapped."""
        return self.size is not None and bool(fit_only_turned(self.values[:, :4], self.size).any())


class VocLabels(Labels):
    """`difficult` objects are others, and an image with no file is background.

    Args:
        classes: the names that objects may have.
        files: the path of each image's XML file, by the image's name.
    """

    format = "voc"

    def __init__(self, classes: tuple[str, ...], files: Mapping[str, str]) -> None:
        self.classes, self.present, self._files = classes, bool(files), files
        self._positions = {name: position for position, name in enumerate(classes)}

    def stated_size(self, name: str) -> Size | None:
        content = self._content(name)
        return None if content.drawn_upright else content.size

    def read(self, name: str, size: Size) -> Rows:
        path, content = Path(self._files.get(name, "")), self._content(name)

        def fault(row: int, cause: str) -> FileError:
            return FileError(path, None, f"object {row + 1}: {cause}")

        for row, class_ in enumerate(content.names):
            if class_ not in self._positions:
                raise fault(row, f"the class {class_!r} was not there when the dataset was opened")
        values = content.values
        rows = Rows(
            around_turned(values[:, :4], values[:, _RADIANS]),
            np.array([self._positions[class_] for class_ in content.names], np.int64),
            path,
            fault,
            values[:, _TRUNCATED] > 0,
            values[:, _OCCLUDED],
            unscored=values[:, _DIFFICULT] > 0,
        )
        require_pixels(rows.boxes, fault)
        require_size(rows, name, content.size, size, content.size != size and content.drawn_upright)
        return rows

    def _content(self, name: str) -> VocFile:
        return (
            read_voc(Path(self._files[name])) if name in self._files else VocFile([], np.zeros((0, 8)), None)
        )


def read_voc(path: Path) -> VocFile:
    """The content of the XML file at `path`, checked."""
    root = _parse(path)
    names, rows = [], []
    for number, fields in enumerate(_objects(root), 1):
        try:
            names.append(_text(fields, "name"))
            rows.append(_row(fields))
        except ValueError as error:
            raise FileError(path, None, f"object {number}: {error}") from error
    sides = _children(_children(root).get("size", Element("size")))
    try:
        width, height = (round(_flag(sides, side)) for side in ("width", "height"))
    except ValueError as error:
        raise FileError(path, None, str(error)) from error
    return VocFile(names, np.reshape(rows, (-1, 8)), (width, height) if width > 0 and height > 0 else None)


def names_in(path: Path) -> set[str]:
    """The classes of the objects in the XML file at `path`, without the cost of reading their boxes."""
    return {
        class_name(fields["name"].text or "") for fields in _objects(_parse(path)) if "name" in fields
    } - {""}


def _objects(root: Element) -> list[dict[str, Element]]:
    return [_children(element) for element in root.iter() if element.tag.lower() == "object"]


def _parse(path: Path) -> Element:
    parser, builder, content = expat.ParserCreate(), TreeBuilder(), read_bytes(path)

    def refuse_entity(*_: object) -> None:
        # Entities that name each other can expand to gigabytes, and no labelling tool writes any.
        raise ValueError("it declares an entity")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise FileError(path, error.lineno, f"not valid XML: {expat.ErrorString(error.code)}") from error
    except (ValueError, LookupError) as error:  # the second is for an unknown encoding
        raise FileError(path, parser.CurrentLineNumber, f"not plain XML in UTF-8: {error}") from error
    root = builder.close()
    if root.tag.lower() != "annotation":
        known = foreign_format(content.decode(errors="replace"))
        raise FileError(path, None, f"expected Pascal VOC's <annotation>, found {known or f'<{root.tag}>'}")
    return root


def _row(fields: dict[str, Element]) -> list[float]:
    radians = 0.0
    if "bndbox" in fields:
        sides = _children(fields["bndbox"])
        box = [_number(sides, side) for side in ("xmin", "ymin", "xmax", "ymax")]
    elif "robndbox" in fields:  # roLabelImg's
        sides = _children(fields["robndbox"])
        x, y, width, height, radians = (_number(sides, side) for side in ("cx", "cy", "w", "h", "angle"))
        box = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif "polygon" in fields and "x1" in (points := _children(fields["polygon"])):
        corners = [f"{axis}{point + 1}" for point in range(len(points) // 2) for axis in "xy"]
        box = around_points(np.array([_number(points, corner) for corner in corners]))
    else:
        raise ValueError("<bndbox> is missing")
    if box[2] < box[0] or box[3] < box[1]:
        raise ValueError(f"the size {box[2] - box[0]:g} x {box[3] - box[1]:g} is negative")
    for attribute in map(_children, fields.get("attributes", ())):  # CVAT's
        if _text(attribute, "name") == "rotation":
            radians = math.radians(_flag(attribute, "value"))
    return [*box, radians, *(_flag(fields, flag) for flag in ("difficult", "truncated", "occluded"))]


def _children(element: Element) -> dict[str, Element]:
    return {child.tag.lower(): child for child in element}


def _text(fields: dict[str, Element], tag: str) -> str:
    text = class_name(fields[tag].text or "") if tag in fields else ""
    if not text:
        raise ValueError(f"<{tag}> is missing or empty")
    return text


def _number(fields: dict[str, Element], tag: str) -> float:
    return _finite(_text(fields, tag), tag)


def _flag(fields: dict[str, Element], tag: str) -> float:
    """A number that is 0 if it is left out."""
    text = (fields[tag].text or "").strip().lower() if tag in fields else ""
    return _finite(_WORDS.get(text, text), tag)


def _finite(text: str, tag: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) <= MAX_NUMBER:
        raise ValueError(f"<{tag}> is {text[:40]!r}, not a number")
    return number
