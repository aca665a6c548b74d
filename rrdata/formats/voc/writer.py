"""Writing Pascal VOC's XML files."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rrdata.formats.writer import Files, Writer, WrittenImage, WrittenSplit


class VocWriter(Writer):
    """A VOC folder for each split, since their images may share names, and the `classes` in classes.txt."""

    def image_folder(self, split: str) -> Path:
        return Path(split, "JPEGImages")

    def label_files(self, split: WrittenSplit) -> Files:
        listed = "".join(f"{image.name}\n" for image in split.images)
        yield Path(split.name, "ImageSets", "Main", f"{split.name}.txt"), listed
        for image in split.images if split.labelled else ():
            yield Path(split.name, "Annotations", f"{image.name}.xml"), self._xml(image)

    def root_files(self, splits: Sequence[str]) -> Files:
        yield Path("classes.txt"), "".join(f"{name}\n" for name in self.classes)

    def _xml(self, image: WrittenImage) -> str:
        root, objects = Element("annotation"), image.annotations.objects
        _add(root, filename=image.name + image.suffix)
        _add(SubElement(root, "size"), width=image.size[0], height=image.size[1], depth=3)
        for box, label, cut, hidden in zip(
            objects.boxes.tolist(), objects.labels, objects.truncated, objects.occlusion, strict=True
        ):
            element = SubElement(root, "object")
            _add(element, name=self.classes[label], truncated=int(cut), occluded=hidden, difficult=0)
            left, top, right, bottom = (f"{round(value, 2):.10g}" for value in box)
            _add(SubElement(element, "bndbox"), xmin=left, ymin=top, xmax=right, ymax=bottom)
        indent(root)
        return tostring(root, "unicode") + "\n"


def _add(parent: Element, **fields: object) -> None:
    for tag, value in fields.items():
        SubElement(parent, tag).text = str(value)
