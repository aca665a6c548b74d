"""Telling which format a dataset is in, and which splits it has."""

from pathlib import Path

from rrdata.formats import layout, visdrone
from rrdata.formats.split import SplitLocation
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.utils import InputError


def find_splits(root: Path) -> dict[str, SplitLocation]:
    """The splits of a dataset's root, of one split's folder, or of a data.yaml or COCO file."""
    splits: dict[str, SplitLocation] = {}
    for split in _search(root):
        if splits.setdefault(split.name, split) is not split:
            raise InputError(
                f"{splits[split.name].place} and {split.place} are both the {split.name} split; "
                "give the path of one"
            )
    if not splits:
        raise InputError(
            f"{root} holds no dataset. Expected VisDrone's images/ and annotations/, YOLO's data.yaml or "
            "images/ and labels/, or a COCO JSON file, in it or in its split folders"
        )
    return splits


def find_split(root: Path, name: str | None, default: str) -> SplitLocation:
    """The named split. With no name, the only one, or else `default`."""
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
    """The named split, or else all."""
    return [find_split(root, name, name)] if name else list(find_splits(root).values())


def _search(root: Path) -> list[SplitLocation]:
    if not root.exists():
        raise InputError(f"{root} does not exist")
    annotated, bare = visdrone.find_splits(root) if root.is_dir() else ([], [])
    # VisDrone's own files come first: converters leave their output beside them, and lose the regions.
    if annotated:
        unannotated = set(layout.SPLITS) - {split.name for split in annotated}
        return annotated + [split for split in bare if split.name in unannotated]

    from rrdata.formats import coco_layout, yolo_layout, yolo_yaml

    if root.is_file():
        if root.suffix.lower() not in (".json", ".yaml", ".yml"):
            raise InputError(f"{root} is not a folder, a data.yaml or a COCO JSON file")
        return (
            [coco_layout.as_split(root)]
            if root.suffix.lower() == ".json"
            else yolo_layout.splits_in_yaml(root)
        )
    descriptions = [file for folder in layout.folders_near(root) if (file := yolo_yaml.find_yaml(folder))]
    described = [file for file in descriptions if file.parent == root] or descriptions
    listed = [split for file in described for split in yolo_layout.splits_in_yaml(file)]
    found = listed or yolo_layout.splits_in_folders(root) or coco_layout.find_splits(root) or bare
    if found:
        return found
    # Last, folders that hold the images themselves, with YOLO's labels beside them or with none.
    holders = [
        folder for folder in (root, *layout.subfolders(root)) if layout.files_in(folder, *IMAGE_SUFFIXES)
    ]
    named = [folder for _, folder in layout.as_splits([folder for folder in holders if folder != root])]
    folders = named or ([root] if holders else [])
    return yolo_layout.splits_beside_images(folders) or [
        visdrone.unlabelled(layout.split_name(folder.name), folder, folder) for folder in folders
    ]
