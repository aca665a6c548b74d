"""What depends only on a photo and its labels, kept in memory so that a draw does not read it again."""

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rrdata.imaging import Canvas, Photo
from rrdata.roads import Ground, RoadMap, road_map_of
from rrdata.sample import Sample
from rrdata.utils import cache

MAX_BYTES = 256 * 2**20  # in each process; about 20,000 of VisDrone's photos
_OVERHEAD = 6000  # of a record's Python objects and its photo's header


@dataclass
class _Record:
    sample: Sample  # with no pixels and no road
    photo: Photo  # never read, so that it holds no pixels
    road_file: Path | None
    versions: dict[Path, object]
    size: int  # in bytes
    roadmap: RoadMap | None = None  # once it has been loaded


class Records:
    """Each photo's header, labels and road, for as long as its files stay as they are.

    Once full it takes no more: photos are drawn at random, so a newer record is worth no more than an older.
    """

    def __init__(self) -> None:
        self._records: dict[Hashable, _Record] = {}
        self._bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Records, ()

    def get(self, key: Hashable) -> Sample | None:
        """The sample that was kept under `key`, unless one of its files has changed."""
        record = self._records.get(key)
        if record is None or any(cache.settled_version(file) != was for file, was in record.versions.items()):
            return None
        sample, photo = record.sample, copy.copy(record.photo)
        roadmap = record.roadmap or self._keeping_road(
            record, road_map_of(photo, sample.objects, sample.ignored, record.road_file)
        )
        return sample.edited(canvas=Canvas(photo, sample.view), roadmap=roadmap)

    def keep(
        self, key: Hashable, sample: Sample, road_file: Path | None, label_files: Sequence[Path]
    ) -> Sample:
        """Keep a `sample` that has just been read, and return it.

        Args:
            key: what `get` will ask for.
            sample: of a `Photo`.
            road_file: the user's road map, if it has one.
            label_files: those that its labels were read from.
        """
        photo = sample.canvas.source
        assert isinstance(photo, Photo)
        files = [photo.path, *label_files, *filter(None, [road_file])]
        versions: dict[Path, object] = {file: cache.settled_version(file) for file in files}
        if stale := self._records.pop(key, None):
            self._bytes -= stale.size
        if self._bytes > MAX_BYTES or None in versions.values():
            return sample
        bare = sample.edited(canvas=Canvas(None, sample.view), roadmap=RoadMap.empty(sample.size))
        size = _OVERHEAD + sum(array.nbytes for array in (*sample.objects, sample.ignored, sample.others))
        record = self._records[key] = _Record(bare, copy.copy(photo), road_file, versions, size)
        self._bytes += size
        return sample.edited(roadmap=self._keeping_road(record, sample.roadmap))

    def _keeping_road(self, record: _Record, roadmap: RoadMap) -> RoadMap:
        load = partial(self._load_road, record, roadmap.source.get)
        return RoadMap.over(roadmap.photo_size, load, roadmap.is_given)

    def _load_road(self, record: _Record, load: Callable[[], Ground]) -> Ground:
        ground = load()
        if self._bytes <= MAX_BYTES:
            record.roadmap = RoadMap.over(record.sample.size, ground, record.road_file is not None)
            record.size += 3 * ground.runs.rows.nbytes
            self._bytes += 3 * ground.runs.rows.nbytes
        return ground
