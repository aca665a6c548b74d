"""Recognising label files that no reader takes, so that they never pass as "no annotations"."""

import os
import re
from pathlib import Path

from rrdata.formats import layout
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.utils import FileError

_NUMBER = r"-?\d+(?:\.\d*)?(?:e-?\d+)?"
_SIGNATURES = {
    "DOTA": rf"(?m)^(?:{_NUMBER} +){{8}}[a-zA-Z]",
    "KITTI": rf"(?m)^[a-zA-Z][\w-]*(?: +{_NUMBER}){{14}}",
    "CreateML": r'"coordinates"\s*:\s*\{',
    "LabelMe": r'"shapes"\s*:|<pt>',
    "Label Studio JSON": r'"(?:rectangle|polygon)labels"',
    "VGG Image Annotator": r"shape_attributes",
    "Supervisely": r'"classTitle"',
    "Datumaro": r'"dm_format_version"|"label_id"',
    "FiftyOne": r'"bounding_box"',
    "BDD100K": r'"box2d"',
    "xView GeoJSON": r'"bounds_imcoords"',
    "CVAT XML": r"<(?:box|polygon)\b[^<>]{0,400}\b(?:xtl|points)=",
    "CSV": r"(?i)\A[^\n{<]{0,400}\b(?:x_?min|bbox_x)\b|\.\w{3,4}(?:,\d+){4},[a-z]",
    "Keras YOLO": r"\.\w{3,4} (?:\d+,){4}\d",
}
_SUFFIXES = (".txt", ".json", ".jsonl", ".ndjson", ".geojson", ".xml", ".csv", ".tsv", ".tfrecord", ".mat")
_LABEL_WORD = re.compile(r"(?i)annot|label|truth|boxes|(?<![a-z])(?:anns?|gt)(?![a-z])")
# A box's numbers, after at most a class or a file name. A camera's notes have a colon before theirs.
_BOX = re.compile(rf'(?m)^(?:[^\s,;:=]+[ \t,;]+)?{_NUMBER}(?:[ \t,;]+{_NUMBER}){{3}}|"bbox"|<bndbox>')
_GLANCE = 2**16  # bytes of each file
_FILES_A_FOLDER = 200
_ADVICE = "convert them to YOLO, COCO or Pascal VOC"


def foreign_format(text: str) -> str | None:
    """The name of the format that `text` is in, if it is a well-known one that is not read."""
    return next((name for name, mark in _SIGNATURES.items() if re.search(mark, text[:_GLANCE])), None)


def holds_boxes(path: Path) -> bool:
    """Whether the file at `path` begins like labels, and not like the notes that cameras leave."""
    return bool(_BOX.search(_beginning(path)))


def refuse_unread_labels(root: Path, image_folders: list[Path]) -> None:
    """Refuse a `root` in which no format was found, if files there seem to label the `image_folders`."""
    stems = {
        name.rpartition("/")[2].casefold()
        for folder in image_folders
        for name in layout.list_files(folder, IMAGE_SUFFIXES)
    }
    for parent, folders, names in os.walk(root):
        place = Path(parent).relative_to(root)
        folders[:] = (
            sorted(filter(layout.is_visible, folders)) if len(place.parts) <= layout.SEARCH_DEPTH else []
        )
        files = sorted(name for name in names if name.lower().endswith(_SUFFIXES) and layout.is_visible(name))
        for name in files[:: len(files) // _FILES_A_FOLDER + 1]:
            if cause := _why_labels(root / place / name, stems, bool(_LABEL_WORD.search(str(place / name)))):
                raise FileError(root / place / name, None, cause)


def _why_labels(path: Path, stems: set[str], named_as_labels: bool) -> str | None:
    text, suffix = _beginning(path), path.suffix.lower()
    if known := "TFRecord" if suffix == ".tfrecord" else foreign_format(text):
        return f"holds {known} labels, which cannot be read; {_ADVICE}"
    if not text and suffix in (".json", ".xml") and (named_as_labels or layout.is_split_name(path.stem)):
        return "is empty"
    if suffix == ".json" and re.search(r'"(?:images|annotations?|categories)"\s*:\s*\[', text):
        from rrdata.formats.coco.reader import mentions, read_coco

        if named_as_labels or mentions(path, b'"bbox"'):
            read_coco(path)  # it names the key that is missing
    has_image = path.name.partition(".")[0].casefold() in stems or path.stem.casefold() in stems
    words = {word.rpartition(".")[0] for word in re.split(r"""[\s,;"'<>/\\]+""", text.casefold())}
    of_the_images = has_image or not words.isdisjoint(stems)
    # A flight's log also lists the images, with numbers; so such a list must call itself labels.
    if (has_image and _BOX.search(text)) or (
        of_the_images and text and (named_as_labels or '"bbox"' in text)
    ):
        return f"holds labels, but not in a format or a place that is read; {_ADVICE}, laid out as usual"
    return None


def _beginning(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_GLANCE).decode("utf-8-sig", "replace")
