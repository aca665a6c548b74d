"""Finding the splits that have VisDrone's own annotation files."""

from functools import partial
from pathlib import Path

from rrdata.formats import layout, unlabelled
from rrdata.formats.split import ImageFolder, Split, SplitLocation
from rrdata.formats.visdrone.reader import VisDroneLabels
from rrdata.imaging import IMAGE_SUFFIXES


def find_splits(root: Path) -> list[SplitLocation]:
    """The annotated splits near `root`, and with them any such as test-challenge that has only images."""
    homes = [folder for folder in layout.folders_near(root) if layout.find_folder(folder, "images")]
    if root in homes and layout.find_folder(root, "annotations"):
        # An archive with no top folder may have been unpacked beside the other splits.
        beside = [
            home for home in homes if home.parent == root and layout.split_name(home.name) in layout.SPLITS
        ]
        homes = [root, *(beside if layout.split_name(root.name) not in layout.SPLITS else [])]
    annotated, bare = [], []
    for home in homes:
        top, annotations = layout.find_folder(home, "images") or home, layout.find_folder(home, "annotations")
        for name, images in layout.split_folders(home, top):
            folder = ImageFolder(name, home, images)
            labels = layout.descend(annotations, images.relative_to(top)) if annotations else None
            if labels and _holds_annotations(labels, images):
                annotated.append(SplitLocation(name, images, partial(_open, folder, labels)))
            elif not layout.find_folder(home, "labels"):
                bare.append(unlabelled.as_split(folder))
    unannotated = set(layout.SPLITS) - {split.name for split in annotated} if annotated else ()
    return annotated + [split for split in bare if split.name in unannotated]


def _holds_annotations(folder: Path, images: Path) -> bool:
    if not any(map(_is_annotation_file, folder.rglob("[!.]*"))):
        return False
    # COCO's and Pascal VOC's folders have the same name, and may hold a stray text file.
    if layout.files_in(folder, ".json", ".xml"):
        return bool(layout.pair_files(layout.list_files(images, IMAGE_SUFFIXES), folder, ".txt").files)
    return True


def _is_annotation_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and not path.name.lower().startswith(("readme", "license"))


def _open(folder: ImageFolder, annotations: Path) -> Split:
    images = folder.list_images()
    files, orphans = layout.pair_files(images, annotations, ".txt")
    split = folder.split(images, VisDroneLabels(annotations, files, present=True))
    return split._replace(label_folders=(annotations,), orphans=orphans)
