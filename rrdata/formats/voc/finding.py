"""Finding a Pascal VOC dataset's splits: by its lists in ImageSets/, or by its folders."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from rrdata.formats import layout
from rrdata.formats.names import checked_classes, find_name_file, read_names
from rrdata.formats.split import ImageFolder, Split, SplitLocation
from rrdata.formats.table import read_text
from rrdata.formats.voc.reader import VocLabels, names_in
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.utils import FileError

_LABEL_FOLDERS = ("annotations", "labels", "annotation", "xmls", "xml")
_IMAGE_FOLDERS = ("jpegimages", "images", "data", "imgs", "img")  # data/ is FiftyOne's

_Place = tuple[ImageFolder, Path, Path | None]  # images, the folder of their XML files, and any list of them


def find_splits(root: Path) -> list[SplitLocation]:
    """The splits near `root` that keep their XML files in a folder of their own."""
    places = [place for home in layout.folders_near(root) for place in _places_in(home)]
    return _as_splits(places, [place for home in _sister_splits(places) for place in _places_in(home)])


def find_beside_images(folders: list[ImageFolder]) -> list[SplitLocation]:
    """The `folders` as splits, if XML files lie beside their images, as LabelImg and Roboflow keep them."""
    if not any(_holds_voc(folder.images) for folder in folders):
        return []
    places: list[_Place] = [(folder, folder.images, None) for folder in folders]
    return _as_splits(places, [(ImageFolder("", home, home), home, None) for home in _sister_splits(places)])


def _places_in(home: Path) -> list[_Place]:
    named = filter(None, (layout.find_folder(home, name) for name in _LABEL_FOLDERS))
    labels = next(filter(_holds_voc, named), None)
    if labels is None or _holds_images(labels):
        return []
    labels = layout.find_folder(labels, "xmls") or labels
    top = layout.find_folder(home, *_IMAGE_FOLDERS)
    if top is None and (parts := layout.as_splits(layout.subfolders(labels))):  # train/ and labels/train/
        return [
            (ImageFolder(name, home, layout.descend(home, Path(each.name))), each, None)
            for name, each in parts
        ]
    top = top or (home if _holds_images(home) else home / "JPEGImages")
    if lists := _split_lists(home):
        return [(ImageFolder(name, home, top), labels, file) for name, file in lists.items()]
    places: list[_Place] = []
    for name, images in (
        layout.split_folders(home, top) if top.is_dir() else [(layout.split_name(home.name), top)]
    ):
        own = layout.descend(labels, images.relative_to(top))
        places.append((ImageFolder(name, home, images), own if own.is_dir() else labels, None))
    return places


def _split_lists(home: Path) -> dict[str, Path]:
    """By split. VOC's own lists for each class, such as car_train.txt, are none."""
    sets = layout.find_folder(home, "imagesets")
    files = layout.files_in((sets and layout.find_folder(sets, "main")) or sets or home, ".txt")
    lists = {layout.split_name(file.stem): file for file in files if layout.is_split_name(file.stem)}
    # Without a list of its own, train is trainval less what is in val.
    for file in (file for file in files if file.stem.lower() == "trainval"):
        lists.setdefault("train", file)
    # The usual scripts write a test.txt even if they put nothing in it.
    return {name: file for name, file in lists.items() if name != "test" or file.stat().st_size}


def _sister_splits(places: list[_Place]) -> list[Path]:
    """The folders beside a split that is opened alone, whose classes it must share."""
    homes = {folder.home for folder, _, _ in places}
    return list(filter(Path.is_dir, layout.sisters(homes.pop()))) if len(homes) == 1 else []


def _holds_voc(folder: Path) -> bool:
    """Whether there is a VOC file, and not only the XML that cameras and map tools leave beside images."""
    for path in folder.rglob("[!.]*.[xX][mM][lL]"):
        with path.open("rb") as file:
            if re.search(rb"(?i)<annotation[\s>/]", file.read(2048)):
                return True
    return False


def _holds_images(folder: Path) -> bool:
    return bool(layout.files_in(folder, *IMAGE_SUFFIXES))


def _as_splits(places: list[_Place], sisters: list[_Place]) -> list[SplitLocation]:
    classes = cache(partial(_classes, places + sisters))
    return [
        SplitLocation(folder.name, listed or folder.images, partial(_open, folder, labels, listed, classes))
        for folder, labels, listed in places
    ]


def _classes(places: list[_Place]) -> tuple[str, ...]:
    """Those of any list of names, in its order, then the others that any split's objects have, sorted."""
    home, labels = places[0][0].home, places[0][1]
    above = [home.parent] if layout.split_name(home.name) in layout.SPLITS else []
    name_file = find_name_file([home, labels, *above])
    listed, used = read_names(name_file) if name_file else (), set()
    first_fault = None
    for folder in dict.fromkeys(labels for _, labels, _ in places):
        for file in layout.list_files(folder, {".xml"}).values():
            try:
                used.update(names_in(folder / file))
            except FileError as fault:  # it is raised again when the file's image is read
                first_fault = first_fault or fault
    if first_fault and not (listed or used):
        raise first_fault
    return checked_classes([*listed, *sorted(used - set(listed))], labels)


def _open(
    folder: ImageFolder, labels: Path, listed: Path | None, classes: Callable[[], tuple[str, ...]]
) -> Split:
    images = layout.list_files(folder.images, IMAGE_SUFFIXES) if folder.images.is_dir() else {}
    no_images = None
    if not images:  # the labels alone serve for scoring
        no_images = FileError(
            folder.images, None, "holds no images" if folder.images.is_dir() else "is missing"
        )
        images = {name: f"{name}.jpg" for name in layout.list_files(labels, {".xml"})}
        if not images:
            raise no_images
    files, orphans = layout.pair_files(images, labels, ".xml")
    if listed:
        images = _listed_images(listed, images)
    paths = {name: str(labels / files[name]) for name in images if name in files}
    # Splits may share a folder of XML files, but one with no split's name has it to itself.
    if not paths and (folder.name == "train" or (orphans and folder.name not in layout.SPLITS)):
        raise FileError(labels, None, f"holds no label file named like any of the {len(images)} images")
    bare = len(images) - len(paths)
    note = f"{bare} of the {len(images)} {folder.name} images have no XML file, so count as background"
    return folder.split(images, VocLabels(classes(), paths))._replace(
        label_folders=(labels,),
        orphans=orphans,
        no_images=no_images,
        notes=[note] if 0 < len(paths) < len(images) else [],
    )


def _listed_images(path: Path, images: dict[str, str]) -> dict[str, str]:
    """A line is a name, or a path to the image, perhaps with more after a space."""
    chosen = set()
    for line, entry in enumerate(read_text(path).splitlines(), 1):
        if entry := entry.strip().strip('"'):
            written = [Path(text.replace("\\", "/")) for text in (entry, *entry.split()[:1])]
            tails = [tail.as_posix() for each in written for tail in (each, *layout.tails(each))]
            names = (name for tail in tails for name in (tail, tail.rpartition(".")[0]))
            name = next((name for name in names if name in images), None)
            if name is None:
                raise FileError(path, line, f"there is no image {entry[:200]}")
            chosen.add(name)
    if not chosen:
        raise FileError(path, None, "lists no images")
    return {name: images[name] for name in sorted(chosen)}
