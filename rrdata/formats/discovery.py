"""Telling which format a dataset is in, and which splits it has."""

import warnings
from functools import partial
from pathlib import Path

from rrdata.formats import layout, unlabelled
from rrdata.formats.catalogue import FORMATS
from rrdata.formats.foreign import refuse_unread_labels
from rrdata.formats.overlap import open_without
from rrdata.formats.split import SplitLocation
from rrdata.utils import InputError

_EXPECTED = "; ".join(each.expected for each in FORMATS)


def find_splits(root: Path) -> dict[str, SplitLocation]:
    """The splits of `root`: a dataset's folder, one split's, or a file that describes it.

    The train split opens without the images that are also in val.
    """
    splits: dict[str, SplitLocation] = {}
    for split in _search(root):
        if splits.setdefault(split.name, split) is not split:
            raise InputError(
                f"{splits[split.name].place} and {split.place} are both the {split.name} split; "
                "give the path of one"
            )
    if not splits:
        raise InputError(f"{root} holds no dataset. Expected, in it or in its split folders: {_EXPECTED}")
    if "train" in splits and (val := splits.get("val") or _val_beside(root)):
        splits["train"] = splits["train"]._replace(open=partial(open_without, splits["train"], val))
    return splits


def find_split(root: Path, name: str | None, default: str) -> SplitLocation:
    """The split of `root` called `name`. With no name, the only one, or else the one called `default`."""
    splits = find_splits(root)
    if len(splits) == 1:
        (only,) = splits.values()
        # A folder such as flight3/ does not say which split it is, so it may serve as any.
        if name is None or (only.name not in layout.SPLITS and layout.split_name(name) in layout.SPLITS):
            return only
    wanted = name or default
    for key in (wanted, layout.split_name(wanted), "test-dev" if wanted == "test" else wanted):
        if key in splits:
            return splits[key]
    raise InputError(f"{root} has no {wanted} split; it has {', '.join(splits)}")


def chosen_splits(root: Path, name: str | None) -> list[SplitLocation]:
    """The split of `root` called `name`, or with no name, all."""
    return [find_split(root, name, name)] if name else list(find_splits(root).values())


def _val_beside(train: Path) -> SplitLocation | None:
    """The val split of a `train` folder or file that is opened alone."""
    vals = [each for each in layout.sisters(train) if layout.split_name(each.name) == "val"]
    return SplitLocation("val", vals[0], lambda: find_split(vals[0], "val", "val").open()) if vals else None


def _search(root: Path) -> list[SplitLocation]:
    if not root.exists():
        raise InputError(f"{root} does not exist")
    if not root.is_dir():
        for each in FORMATS:
            if root.suffix.lower() in each.suffixes:
                return each.find_splits(root)
        raise InputError(f"{root} is not a folder, a data.yaml, an obj.data or a COCO JSON file")
    for each in FORMATS:
        if found := each.find_splits(root):
            _name_passed_over(root, found, each.name)
            return found
    folders = unlabelled.image_folders(root)
    for each in FORMATS:
        if found := each.find_beside_images(folders):
            return found
    refuse_unread_labels(root, [folder.images for folder in folders])
    return list(map(unlabelled.as_split, folders))


def _name_passed_over(root: Path, found: list[SplitLocation], form: str) -> None:
    """A train or val folder that is laid out unlike the other splits must not vanish in silence."""
    if absent := {"train", "val"} - {split.name for split in found} - {layout.split_name(root.name)}:
        for name, _, images in unlabelled.image_folders(root):
            if name in absent:
                warnings.warn(
                    f"{images} is not read as the {name} split of this {form} dataset", stacklevel=1
                )
