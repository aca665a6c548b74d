"""Predicting on image and video files."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from rrdata.datasets import open_dataset
from rrdata.formats import CocoIds, trained_map
from rrdata.geometry import Pixels
from rrdata.imaging import Photo, class_colours, draw_boxes, draw_captions, draw_legend, encode, shrunk_to_fit
from rrdata.tools import Media, Video, video_writer
from rrdata.utils import FileError, InputError, require_unused, with_bar, write_atomically
from rrtrain.inference.detector import Detector
from rrtrain.scoring import Detections, ResultWriter


class PredictionSummary(NamedTuple):
    """How many images and video frames have results, and the files that could not be read to their end."""

    images: int
    frames: int
    unreadable: list[FileError]


class _Frame(NamedTuple):
    name: str
    suffix: str
    pixels: Pixels


def predict_files(
    detector: Detector, media: Media, writer: ResultWriter, draw_from: float | None
) -> PredictionSummary:
    """Write the results for every image and video frame, going on past files that cannot be read.

    Args:
        detector: what finds the objects.
        media: the files, from `find_media`.
        writer: takes the results. Its folder must be unused.
        draw_from: the lowest score that is drawn in the folder's pictures/, or None to draw nothing.
    """
    require_unused(writer.out)
    pictures, images, frames = writer.out / "pictures", 0, 0
    unreadable: list[FileError] = []

    def results(inputs: Iterable[_Frame], total: int, title: str) -> Iterator[tuple[str, Pixels | None]]:
        for (name, suffix, pixels), found in with_bar(_with_detections(detector, inputs), total, title):
            writer.add(name, suffix, found, (pixels.shape[1], pixels.shape[0]))
            yield (
                name,
                None if draw_from is None else _drawn(pixels, found.above(draw_from), detector.classes),
            )

    for name, picture in results(_photos(media.images, unreadable), len(media.images), "predicting"):
        images += 1
        if picture is not None:
            write_atomically(pictures / f"{name}.jpg", encode(shrunk_to_fit(picture), ".jpg"))
    for name, path in media.videos.items():
        try:
            video = Video(path)
        except FileError as error:
            unreadable.append(error)
            continue
        drawing = (
            nullcontext() if draw_from is None else video_writer(pictures / f"{name}.mp4", video.frame_rate)
        )
        with drawing as write:
            for _, picture in results(_frames(name, video, unreadable), video.declared_frames, path.name):
                frames += 1
                if write and picture is not None:
                    write(picture)
    writer.finish()
    return PredictionSummary(images, frames, unreadable)


def result_ids(
    sources: Sequence[Path], media: Media, classes: Sequence[str], class_map: Mapping[str, str]
) -> CocoIds | None:
    """COCO ids as `eval` gives them: a COCO split's own, or else counted. None with videos' unknown frames.

    Args:
        sources: where `media` was found.
        media: the files that will get results.
        classes: the detector's, which are matched to a dataset's by name.
        class_map: the one that the detector was trained with.
    """
    if media.videos:
        return None
    counted = CocoIds.counted(media.images, len(classes))
    if len(sources) > 1 or not sources[0].is_dir():
        return counted
    try:
        data = open_dataset(sources[0], inherited_map=trained_map(classes, class_map))
    except InputError as error:
        warnings.warn(f"no ids are taken from {sources[0]}, since {error}", stacklevel=1)
        return counted
    ids = data.coco_ids()
    by_path = {data.image_path(index): ids.images[name] for index, name in enumerate(data.names)}
    if not (ids.own and set(media.images.values()) <= set(by_path) and set(classes) <= set(data.classes)):
        return counted
    images = {name: by_path[path] for name, path in media.images.items()}
    return CocoIds(images, [ids.categories[data.classes.index(name)] for name in classes], own=True)


def _photos(paths: dict[str, Path], unreadable: list[FileError]) -> Iterator[_Frame]:
    for name, path in paths.items():
        try:
            yield _Frame(name, path.suffix, Photo(path).read_all())
        except FileError as error:
            # A copy, since the traceback may hold the file's pixels.
            unreadable.append(FileError(error.path, error.line, error.cause))


def _frames(name: str, video: Video, unreadable: list[FileError]) -> Iterator[_Frame]:
    try:
        for number, pixels in enumerate(video, 1):
            # With the suffix, these stay apart from frames that were saved beside the video.
            yield _Frame(f"{name}{video.path.suffix}/{number:06}", "", pixels)
    except FileError as error:
        unreadable.append(FileError(error.path, error.line, error.cause))


def _with_detections(detector: Detector, frames: Iterable[_Frame]) -> Iterator[tuple[_Frame, Detections]]:
    waiting: deque[_Frame] = deque()

    def pixels() -> Iterator[Pixels]:
        for frame in frames:
            waiting.append(frame)
            yield frame.pixels

    return ((waiting.popleft(), found) for found in detector.predict_many(pixels()))


def _drawn(image: Pixels, found: Detections, classes: Sequence[str]) -> Pixels:
    colours, texts = class_colours(found.labels), [f"{score:.2f}".lstrip("0") for score in found.scores]
    image = draw_boxes(image, found.boxes, colours, max(image.shape) // 1500 + 1)
    return draw_legend(draw_captions(image, found.boxes, texts, colours), found.labels, classes)
