"""Predicting on image files and folders."""

import os
from collections.abc import Sequence
from pathlib import Path

from rrdata.formats import absolute, find_folder, list_files
from rrdata.imaging import IMAGE_SUFFIXES, Canvas, Photo, class_colours, draw_boxes, draw_legend, encode
from rrdata.utils import FileError, InputError, require_outside, require_unused, with_bar, write_atomically
from rrtrain.inference.detector import Detector
from rrtrain.scoring import Detections, ResultWriter


def find_images(sources: Sequence[Path], out: Path) -> dict[str, Path]:
    """Files by name: the path from the sources' common folder, so that two flights' DJI_0001 stay apart."""
    folders, paths = [], []
    for source in map(absolute, sources):
        if source.is_dir():
            folder = find_folder(source, "images") or source
            require_outside(out, [folder])
            paths += [folder / file for file in list_files(folder, IMAGE_SUFFIXES).values()]
            folders.append(folder)
        elif source.is_file():
            paths.append(source)
            folders.append(source.parent)
        else:
            raise InputError(f"{source} does not exist")
    if not paths:
        raise InputError(f"there are no images in {', '.join(map(str, sources))}")
    common = os.path.commonpath(folders)
    images: dict[str, Path] = {}
    for path in paths:
        name = path.relative_to(common).with_suffix("").as_posix()
        if images.setdefault(name, path) != path:
            raise InputError(f"{images[name]} and {path} would share one result file")
    return images


def predict_files(
    detector: Detector, images: dict[str, Path], out: Path, form: str | None, draw_from: float | None
) -> list[FileError]:
    """Write results, and pictures of the detections that score `draw_from`. Return the unreadable files."""
    require_unused(out)
    writer = ResultWriter(out, detector.classes, form)
    unreadable = []
    for name, path in with_bar(images.items(), len(images), "predicting"):
        try:
            canvas = Canvas.of(Photo(path))
            (found,) = detector.predict_stages(canvas)
        except FileError as error:
            unreadable.append(FileError(error.path, error.line, error.cause))
            continue
        writer.add(name, path.suffix, found, canvas.view.size)
        if draw_from is not None:
            write_atomically(
                out / "pictures" / f"{name}.jpg", _picture(canvas, found.above(draw_from), detector.classes)
            )
    writer.finish()
    return unreadable


def _picture(canvas: Canvas, found: Detections, classes: Sequence[str]) -> bytes:
    thickness = max(canvas.view.size) // 1500 + 1
    drawn = draw_boxes(canvas.render(), found.boxes, class_colours(found.labels), thickness)
    return encode(draw_legend(drawn, found.labels, classes), ".jpg")
