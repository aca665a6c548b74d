"""What a detector gets wrong at IoU 0.5, and what each kind of mistake costs."""

from typing import NamedTuple, Self

import numpy as np

from rrdata import geometry
from rrdata.geometry import Flags, Floats, Ints
from rrtrain.scoring.curves import average_precisions, precisions
from rrtrain.scoring.matching import Matches

KINDS = ("right", "wrong class", "loose box", "duplicate", "background", "missed", "not scored")
RIGHT, WRONG_CLASS, LOOSE, DUPLICATE, BACKGROUND, MISSED, EXCUSED = range(len(KINDS))
_NEAR = 0.1  # the IoU from which a box is taken to be meant for an object
_STRIP = 256  # detections


class Curve(NamedTuple):
    """Figures in percent of the detections that reach each score, in falling order."""

    scores: Floats
    precision: Floats
    recall: Floats

    @property
    def f1(self) -> Floats:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-300)

    def best(self) -> tuple[float, float, float, float]:
        """The score with the best F1, and the precision, recall and F1 there."""
        score, precision, recall, f1 = (
            np.array([*self, self.f1])[:, self.f1.argmax()] if len(self.f1) else [0] * 4
        )
        return score, precision, recall, f1


class Mistakes(NamedTuple):
    """Matches, with each detection's kind.

    Attributes:
        matches: the detections and objects.
        kinds: (D,) positions in `KINDS`.
        targets: (D,) the row of the object that each was meant for, or -1.
    """

    matches: Matches
    kinds: Ints
    targets: Ints

    @classmethod
    def of(cls, matches: Matches) -> Self:
        """Sort the false detections of `matches` by the object that each overlaps most."""
        found, objects, targets = matches.found, matches.truth.objects, matches.taken.copy()
        kinds = np.select([targets >= 0, matches.excused & 1 > 0], [RIGHT, EXCUSED], BACKGROUND)
        false = (kinds == BACKGROUND).nonzero()[0]
        false = false[np.lexsort((found.xywh[false, 0], found.images[false]))]
        homes, findable = found.images[false], (objects.scores > 0) & (objects.areas() > 0)
        boxes, object_boxes = geometry.from_xywh(found.xywh), geometry.from_xywh(objects.xywh)
        for image in np.unique(homes):
            present = np.arange(*objects.images.searchsorted([image, image + 1]))
            waiting = false[slice(*homes.searchsorted([image, image + 1]))]
            # In strips from left to right, so that a crowded image does not cost the square of its boxes.
            for rows in np.array_split(waiting, -(-len(waiting) // _STRIP)):
                reach = geometry.enclose(boxes[rows], np.ones((1, len(rows)), bool))
                own = present[findable[present] & geometry.touches(reach, object_boxes[present])[0]]
                if not len(own):
                    continue
                ious = geometry.ious(boxes[rows], object_boxes[own])
                alike = ious * (found.labels[rows, None] == objects.labels[own])
                best, best_alike = ious.max(axis=1), alike.max(axis=1)
                cases = [best_alike >= np.maximum(best, 0.5), best >= 0.5, best_alike >= _NEAR]
                kinds[rows] = np.select(cases, [DUPLICATE, WRONG_CLASS, LOOSE], BACKGROUND)
                nearest = own[alike.argmax(axis=1)]
                targets[rows] = np.select(cases, [nearest, own[ious.argmax(axis=1)], nearest], -1)
        return cls(matches, kinds, targets)

    def curve(self, label: int | None = None) -> Curve:
        """Of the class with this `label`, or else of all detections together."""
        found, labels = self.matches.found, self.matches.truth.objects.labels
        rows = (self.kinds != EXCUSED) & (label is None or found.labels == label)
        scores, right = found.scores[rows], 100.0 * (self.kinds[rows] == RIGHT).cumsum()
        ends = np.diff(scores, append=-np.inf).nonzero()[0]  # no threshold parts equal scores
        objects = len(labels) if label is None else np.count_nonzero(labels == label)
        return Curve(scores[ends], right[ends] / (ends + 1), right[ends] / objects)

    def costs(self) -> dict[str, float]:
        """The AP50 that mending each kind of mistake alone would gain."""
        found, truth = self.matches.found, self.matches.truth
        before, gains = precisions(self.matches), {}
        for kind in range(WRONG_CLASS, MISSED + 1):
            mended = self._claims(self.kinds == kind, -np.inf) & (kind in (WRONG_CLASS, LOOSE))
            labels = np.where(mended, truth.objects.labels[self.targets], found.labels)
            kept = mended | ~np.isin(self.kinds, (kind, EXCUSED))
            objects = truth.objects.labels[~self.missed(-np.inf)] if kind == MISSED else truth.objects.labels
            totals, after = np.bincount(objects, minlength=len(truth.data.classes)), []
            for label, total in enumerate(totals):
                true = (mended | (self.kinds == RIGHT))[None, kept & (labels == label)]
                area = average_precisions(
                    true, true & False, np.ones(true.shape, np.int64), total[None], truth.protocol
                )
                after.append(area.item() if total else 1)  # with nothing left to find, nothing is lost
            gain = np.average(after - before.values[0, 0, :, 0], weights=before.shares[0, 0])
            gains[KINDS[kind]] = max(100 * float(gain), 0)
        return gains

    def missed(self, score: float) -> Flags:
        """The objects that no detection with at least this `score` was meant for."""
        aimed = self.targets[self.matches.found.scores >= score]
        return ~np.isin(np.arange(len(self.matches.truth.objects.labels)), aimed)

    def confusion(self, score: float) -> Ints:
        """Counts by true and by detected class at this `score`. The last row and column are for neither."""
        found, truth = self.matches.found, self.matches.truth
        neither, shown = len(truth.data.classes), (found.scores >= score) & (self.kinds != EXCUSED)
        paired = shown & ((self.kinds == RIGHT) | self._claims(self.kinds == WRONG_CLASS, score))
        counts = np.zeros((neither + 1, neither + 1), np.int64)
        np.add.at(
            counts,
            (np.where(paired, truth.objects.labels[self.targets], neither)[shown], found.labels[shown]),
            1,
        )
        np.add.at(counts[:, neither], np.delete(truth.objects.labels, self.targets[paired]), 1)
        return counts

    def _claims(self, rows: Flags, score: float) -> Flags:
        """Of these rows, the most confident for each object that is not rightly found at this score."""
        taken = self.targets[(self.kinds == RIGHT) & (self.matches.found.scores >= score)]
        free = (rows & ~np.isin(self.targets, taken)).nonzero()[0]
        return np.isin(np.arange(len(rows)), free[np.unique(self.targets[free], return_index=True)[1]])
