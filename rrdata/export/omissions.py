"""What an export leaves out of its source, in words."""

import numpy as np

from rrdata.datasets import Dataset, Survey
from rrdata.formats import DROPPED, Writer


def omissions(data: Dataset, found: Survey, writer: Writer, masks_regions: bool) -> list[str]:
    """A phrase for each kind of thing in one split that its export lacks.

    Args:
        data: the split.
        found: its survey.
        writer: of the export's format.
        masks_regions: whether ignored regions are painted over, where the format cannot hold them.
    """
    source, orphans = data.class_map.source, data.split.orphans
    dropped = [
        source[position]
        for position in np.flatnonzero(data.class_map.table == DROPPED)
        if position not in data.split.labels.unused_parents
    ]
    regions = "painted over" if masks_regions else "so a detection there will count as false"
    counted = [
        (len(data.split.held_out or ()), "images that are also in val"),
        (len(orphans), f"label files of no image, such as {orphans[0].name if orphans else ''}"),
        (len(found.dropped), "empty or repeated rows, which `rrdata check` lists"),
        (len(dropped), f"dropped classes, {', '.join(dropped)}"),
        (0 if writer.keeps_regions else found.ignored_regions, f"ignored regions, {regions}"),
        (0 if writer.keeps_others else found.others, "others, which are objects that are not trained on"),
    ]
    phrases = [f"{what} ({count})" for count, what in counted if count]
    return phrases + ([f"the road maps in {data.split.roadmaps}"] if data.split.roadmaps else [])
