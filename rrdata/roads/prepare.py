"""Making a whole dataset's road maps ahead of training."""

from collections.abc import Sequence

from rrdata.progress import in_parallel
from rrdata.sample import Sample


def prepare_roads(data: Sequence[Sample]) -> None:
    """Fill the cache, on all cores. Maps that are there already cost only a look."""
    for _ in in_parallel(lambda index: data[index].roadmap.road(), len(data), "road maps"):
        pass
