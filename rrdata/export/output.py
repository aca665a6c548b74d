"""Writing one split's pictures and label files."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from rrdata.datasets import Dataset
from rrdata.export.crops import Crops
from rrdata.export.variants import Variant, Variants
from rrdata.formats import Files, Writer, WrittenImage, WrittenSplit
from rrdata.imaging import JPEG_SUFFIXES, Photo, encode
from rrdata.utils import InputError, in_parallel

_QUALITY = 95

Entry = dict[str, Any]  # what the manifest says of an image
_Written = tuple[WrittenImage, Entry]


@dataclass(frozen=True)
class SplitOutput:
    """Where a split goes."""

    folder: Path  # of the whole export
    writer: Writer
    name: str  # that the split has there
    data: Dataset

    def write_photos(self, variants: Variants) -> list[Entry]:
        """Write these `variants` of every photo, and their labels."""

        def write(index: int) -> list[_Written]:
            source, sample = self.data.image_path(index), self.data[index]
            # Other tools show EXIF turns, deep pixels and a fourth band each in their own way, or not at all.
            is_plain = Photo(source).is_plain
            origin = {"source": self.data.split.images[sample.name]} | (
                {} if is_plain else {"converted": True}
            )
            crowds = self.data.annotations(index, sample.size).crowds if len(sample.ignored) else None
            return [
                self._write(variant, source, origin, copy=is_plain and variant.sample.canvas is sample.canvas)
                for variant in variants.of(sample, crowds, index)
            ]

        return self._label(chain.from_iterable(in_parallel(write, len(self.data), f"exporting {self.name}")))

    def write_crops(self, crops: Crops) -> list[Entry]:
        """Write these `crops` and their labels."""

        def write(position: int) -> _Written:
            return self._write(crops.at(position), self.data.image_path(0), {}, copy=False)

        return self._label(in_parallel(write, crops.count, "exporting crops"))

    def _write(self, variant: Variant, source: Path, origin: Entry, copy: bool) -> _Written:
        suffix = source.suffix if copy else ".jpg" if source.suffix.lower() in JPEG_SUFFIXES else ".png"
        file = self.writer.image_folder(self.name) / f"{variant.name}{suffix}"
        (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        if copy:
            shutil.copyfile(source, self.folder / file)
        else:
            (self.folder / file).write_bytes(encode(variant.sample.image, suffix, _QUALITY))
        entry = {"file": file.as_posix(), "split": self.name} | origin | variant.details
        return WrittenImage(variant.name, suffix, variant.sample.size, variant.annotations), entry

    def _label(self, written: Iterable[_Written]) -> list[Entry]:
        images, entries = map(list, zip(*written, strict=True))
        if len({image.name.lower() for image in images}) < len(images):
            raise InputError(
                f"two exported images of {self.name} would have the same name; was it exported before?"
            )
        split = WrittenSplit(self.name, images, self.data.labelled, self.data.coco_ids())
        write_texts(self.folder, self.writer.label_files(split))
        return entries


def write_texts(folder: Path, files: Files) -> None:
    """Write the `files` below `folder`."""
    for path, text in files:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode(errors="backslashreplace"))
