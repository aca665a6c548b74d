"""Finding the images and videos among the files and folders that a user names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rrdata.formats import absolute, find_folder, list_files
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.tools.video import VIDEO_SUFFIXES
from rrdata.utils import InputError, require_outside


class Media(NamedTuple):
    """Files by name: the path from the sources' common folder, so that two flights' DJI_0001 stay apart."""

    images: dict[str, Path]
    videos: dict[str, Path]
    skipped: list[Path]  # everything else in the folders; a folder with nothing to use stands for its content


def find_media(sources: Sequence[Path], out: Path) -> Media:
    """Search folders, or only their `images` folder if they have one, and take files as they are given.

    Args:
        sources: files and folders.
        out: where results will go, which is refused if the next search would find them.
    """
    folders, paths, given = [], [], list(map(absolute, sources))
    for source in given:
        if source.is_dir():
            folder = find_folder(source, "images") or source
            require_outside(out, [folder])
            for suffixes in (IMAGE_SUFFIXES, VIDEO_SUFFIXES):
                paths += [folder / file for file in list_files(folder, suffixes).values()]
            folders.append(folder)
        elif source.is_file():
            paths.append(source)
            folders.append(source.parent)
        else:
            raise InputError(f"{source} does not exist")
    if not paths:
        kinds = " ".join(sorted(IMAGE_SUFFIXES) + sorted(VIDEO_SUFFIXES))
        raise InputError(f"there are no images or videos ({kinds}) in {', '.join(map(str, sources))}")

    used, above = (
        set(paths),
        {parent for folder in {path.parent for path in paths} for parent in (folder, *folder.parents)},
    )

    def unused(path: Path) -> Iterator[Path]:
        if path in above:
            for child in sorted(path.iterdir()):
                yield from unused(child)
        elif path not in used:
            yield path

    media = Media({}, {}, list(dict.fromkeys(path for source in given for path in unused(source))))
    common = os.path.commonpath(folders)
    for path in paths:
        named = media.videos if path.suffix.lower() in VIDEO_SUFFIXES else media.images
        name = path.relative_to(common).with_suffix("").as_posix()
        if named.setdefault(name, path) != path:
            raise InputError(f"{named[name]} and {path} would share one result file")
    return media
