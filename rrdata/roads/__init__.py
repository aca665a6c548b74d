"""Road maps, which say where objects may stand: estimating, reading and carrying them."""

from rrdata.roads.ground import Ground
from rrdata.roads.roadmap import Road, RoadMap, Spots
from rrdata.roads.runs import Runs
from rrdata.roads.sources import check_aspect, from_levels, road_map_of

__all__ = [
    "Ground",
    "Road",
    "RoadMap",
    "Runs",
    "Spots",
    "check_aspect",
    "from_levels",
    "road_map_of",
]
