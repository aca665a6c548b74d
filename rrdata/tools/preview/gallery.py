"""The donors of each class, the most used first, and the odd objects that FillDuck passes over."""

from collections import Counter, defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rrdata.datasets import Dataset
from rrdata.fillduck import FillDuck, exclusion_line
from rrdata.sample import Origin
from rrdata.tools.preview.figures import Figure, enlarged, figure
from rrdata.utils import in_parallel

_MOST_OF_A_CLASS, _MOST_ODD_OF_A_CLASS, _MOST_IN_ALL = 20, 4, 240


class Donor(NamedTuple):
    origin: Origin
    remark: str
    figure: Figure
    line: str  # for an exclusion file


def donor_gallery(
    data: Dataset, uses: list[Counter[Origin]], pasting: FillDuck | None
) -> dict[str, list[Donor]]:
    """By class name. `uses` are by label, and `pasting`'s bank adds the donors that were not drawn."""
    most = max(min(_MOST_OF_A_CLASS, _MOST_IN_ALL // max(sum(map(bool, uses)), 1)), 1)
    remarks: dict[int, dict[Origin, str]] = defaultdict(dict)
    for label, counts in enumerate(uses):
        unused = [origin for origin in pasting.donors_of(label) if origin not in counts] if pasting else []
        for origin in [*(origin for origin, _ in counts.most_common()), *unused][:most]:
            remarks[label][origin] = f"used {counts[origin]}\N{MULTIPLICATION SIGN}"
        for origin in pasting.outliers_of(label)[:_MOST_ODD_OF_A_CLASS] if pasting and remarks[label] else []:
            remarks[label][origin] = "odd for its class, so never pasted"

    origins = sorted({origin for some in remarks.values() for origin in some})
    by_photo = [list(some) for _, some in groupby(origins, lambda origin: origin.name)]
    indices = {name: index for index, name in enumerate(data.names)}

    def figures_of(turn: int) -> list[Figure]:
        sample = data[indices[by_photo[turn][0].name]]
        rows = np.arange(len(sample.boxes))
        return [
            figure(enlarged(sample, sample.boxes[row].tolist(), rows == row)) for _, row in by_photo[turn]
        ]

    drawn = (each for some in in_parallel(figures_of, len(by_photo), "drawing donors") for each in some)
    figures = dict(zip(origins, drawn, strict=True))
    return {
        data.classes[label]: [
            Donor(origin, remark, figures[origin], exclusion_line(*origin, data.classes[label]))
            for origin, remark in some.items()
        ]
        for label, some in remarks.items()
        if some
    }
