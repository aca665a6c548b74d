"""Road maps, which say where objects may stand: estimating, reading and carrying them."""

from rrdata.roads.ground import Ground
from rrdata.roads.roadmap import Road, RoadMap, Spots
from rrdata.roads.runs import Runs
from rrdata.roads.sources import cached_estimate, cached_file, check_aspect, estimated, from_levels

__all__ = [
    "Ground",
    "Road",
    "RoadMap",
    "Runs",
    "Spots",
    "cached_estimate",
    "cached_file",
    "check_aspect",
    "estimated",
    "from_levels",
]
