"""Filling the cache for a whole split, ahead of its use."""

from collections.abc import Sequence

from rrdata.sample import Sample
from rrdata.utils import in_parallel


def prepare_roads(data: Sequence[Sample]) -> None:
    """Make the road map of each sample in `data`, on all cores. Maps in the cache cost only a look."""
    for _ in in_parallel(lambda index: data[index].roadmap.road(), len(data), "road maps"):
        pass
