"""Whether one detector is better than another, beyond the luck of the images and of the seeds."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rrdata.datasets import AnyPath, Dataset
from rrdata.geometry import Flags, Floats
from rrdata.utils import InputError
from rrtrain.scoring.curves import precisions
from rrtrain.scoring.matching import SIZES, Matches, bands_of, match
from rrtrain.scoring.results import Arrays, Results, as_split, results_of
from rrtrain.scoring.scores import PRECISIONS, aligned, in_percent
from rrtrain.scoring.truth import PROTOCOLS, Truth

Source = Results | Arrays | AnyPath
RESAMPLES = 200  # enough for a standard error to within 5%
_DRAWS = 40_000


class Difference(NamedTuple):
    """One figure of both sides, in percent.

    Attributes:
        a: its mean over the first side's runs.
        b: its mean over the second's.
        difference: `b - a`.
        low: the lower end of the difference's 95% interval.
        high: the upper end.
    """

    a: float
    b: float
    difference: float
    low: float
    high: float


class Comparison:
    """Two sides, scored on the same redrawn images. `compare` makes one from files or arrays.

    Args:
        a: the matches of each of the first side's runs.
        b: those of the second side's, on the same split.
        groups: for each image, what it is redrawn with, such as its flight. By default, nothing else.
        resamples: how often the images are redrawn.

    Attributes:
        overall: a `Difference` for each of AP, AP50 and AP75.
        per_class: one of AP for each class that has objects.
        per_size: one of AP for each range of sizes that has objects.
    """

    def __init__(
        self,
        a: Sequence[Matches],
        b: Sequence[Matches],
        groups: Sequence[Hashable] | None = None,
        resamples: int = RESAMPLES,
    ) -> None:
        if not a or not b or resamples < 2:
            raise InputError("a comparison needs a run on each side, and at least two resamples")
        self.sides, self.truth = (a, b), a[0].truth
        data, objects = self.truth.data, self.truth.objects
        keys: dict[Hashable, int] = {}
        members = np.array(
            [keys.setdefault(key, len(keys)) for key in (data.names if groups is None else groups)]
        )
        if len(members) != len(data):
            raise InputError(f"there are {len(members)} groups for {len(data)} images; give one for each")
        self._homes = members[objects.images]
        drawn = np.random.default_rng(0).multinomial(len(keys), np.full(len(keys), 1 / len(keys)), resamples)
        weights = np.vstack(
            [np.ones(len(data), np.int64), drawn[:, members]]
        )  # the first row is the split as it is

        means, by_class = [], []
        for run in (*a, *b):
            curves = precisions(run, weights)
            means.append(in_percent(curves.mean()))
            by_class.append(np.where(curves.shares[:, 0], 100 * curves.values[:, 0].mean(axis=-1), np.nan))
        self._by_class, table, bands = np.array(by_class), np.array(means), bands_of(objects)
        self.overall = {
            key: self._difference(table[..., 0, at], bands > 0) for at, key in enumerate(PRECISIONS)
        }
        names = [data.classes[label] for label in np.unique(objects.labels)]
        self.per_class = {name: self.over_classes([name]) for name in names}
        self.per_size = {
            SIZES[band - 1]: self._difference(table[..., band, 0], bands == band) for band in np.unique(bands)
        }
        self._objects = [
            np.unique(column, return_counts=True)[1].tolist() for column in (objects.labels, bands)
        ]

    def over_classes(self, names: Sequence[str]) -> Difference:
        """The difference in the plain mean of AP over the classes with these `names`."""
        classes, labels = self.truth.data.classes, self.truth.objects.labels
        chosen = [classes.index(name) for name in names if name in classes]
        if len(chosen) < len(names) or not np.isin(labels, chosen).any():
            raise InputError(f"{', '.join(names)} must all be classes, and have objects in the split")
        values = self._by_class[..., chosen]
        present = np.isfinite(values).sum(axis=-1)
        means = np.nansum(values, axis=-1) / np.where(present, present, np.nan)
        return self._difference(means, np.isin(labels, chosen))

    @property
    def verdict(self) -> str:
        """One line on the overall AP."""
        _, _, gain, low, high = self.overall["AP"]
        answer = (
            "B is better than A" if low > 0 else "B is worse than A" if high < 0 else "No clear difference"
        )
        return f"{answer}: B - A is {gain:+.2f} AP (95% interval {low:+.2f} to {high:+.2f})."

    @property
    def note(self) -> str:
        """What the intervals allow for."""
        runs = tuple(map(len, self.sides))
        if max(runs) == 1:
            return (
                "One run a side cannot show the seeds' spread, so the intervals allow only for the choice of "
                "images. Training again may change AP by more."
            )
        lone = ", taking the single run's spread to be like the other side's" if min(runs) == 1 else ""
        return "The intervals allow for the choice of images and for the seeds ({} and {} runs){}.".format(
            *runs, lone
        )

    def plain(self) -> dict[str, Any]:
        """As `rrtrain compare --json` prints it."""
        per_class, per_size = (
            {
                name: one._asdict() | {"objects": count}
                for (name, one), count in zip(part.items(), counts, strict=True)
            }
            for part, counts in zip((self.per_class, self.per_size), self._objects, strict=True)
        )
        return {
            "protocol": self.truth.protocol,
            "runs": list(map(len, self.sides)),
            **{key: one._asdict() for key, one in self.overall.items()},
            "per_class": per_class,
            "per_size": per_size,
            "verdict": self.verdict,
            "note": self.note,
        }

    def differences(self) -> list[tuple[str, int, Difference]]:
        """Each row of the table: its title, its number of objects and its figures."""
        titles = [*self.per_class, *(f"{size} px" for size in self.per_size), "all, AP50", "all, AP75", "all"]
        counts = [*self._objects[0], *self._objects[1], *[sum(self._objects[0])] * 3]
        overall = [self.overall[key] for key in ("AP50", "AP75", "AP")]
        return list(
            zip(titles, counts, [*self.per_class.values(), *self.per_size.values(), *overall], strict=True)
        )

    def rows(self) -> list[list[str]]:
        """The cells of the table."""
        return [
            ["class or size", "objects", "A", "B", "B - A", "95% interval"],
            *(
                [title, str(count), f"{a:.2f}", f"{b:.2f}", f"{gain:+.2f}", f"{low:+.2f} to {high:+.2f}"]
                for title, count, (a, b, gain, low, high) in self.differences()
            ),
        ]

    def __str__(self) -> str:
        title = f"{PROTOCOLS[self.truth.protocol]}, AP in percent"
        return "\n".join([title, aligned(self.rows()), self.note, self.verdict])

    def _difference(self, values: Floats, objects: Flags) -> Difference:
        """From a figure's (runs, 1 + resamples) values, and the objects that it is about.

        Each source of error is Student's t, with the freedom of what it was estimated from. Percentiles of
        the resamples would be too narrow with few images, and far too narrow with few seeds.
        """
        a, b = sides = np.split(values[:, np.isfinite(values[0])], [len(self.sides[0])])
        gains = b.mean(axis=0) - a.mean(axis=0)
        holders, margin = len(np.unique(self._homes[objects])), np.inf
        if holders > 1 and len(gains) > 2:
            rng, by_image, errors = np.random.default_rng(0), gains[1:].var(ddof=1), np.zeros(_DRAWS)
            if freedom := len(values) - 2:
                apart = np.concatenate([side - side.mean(axis=0) for side in sides])
                scale = (1 / len(a) + 1 / len(b)) / freedom
                errors += np.sqrt((apart[:, 0] ** 2).sum() * scale) * rng.standard_t(freedom, _DRAWS)
                # Each run's own luck on each image is in the seeds' spread, and must not count twice.
                by_image = np.maximum(by_image - apart[:, 1:].var(axis=1, ddof=1).sum() * scale, 0)
            errors += np.sqrt(by_image * holders / (holders - 1)) * rng.standard_t(holders - 1, _DRAWS)
            margin = np.quantile(np.abs(errors), 0.95)
        ends = np.clip([gains[0] - margin, gains[0] + margin], -100, 100)
        return Difference(*map(float, (a[:, 0].mean(), b[:, 0].mean(), gains[0], *ends)))


def compare(
    a: Source | list[Source],
    b: Source | list[Source],
    data: Dataset | AnyPath,
    protocol: str | None = None,
    groups: Sequence[Hashable] | None = None,
    resamples: int = RESAMPLES,
) -> Comparison:
    """Compare two detectors on a split, with paired bootstrap intervals for B - A.

    Args:
        a: the first one's results, as `score` takes them, or a list of them with one for each seed.
        b: the second one's.
        data: the split, or a dataset's path.
        protocol: as for `score`.
        groups: for each image, a key such as its flight. Images with one key are redrawn together, since
            frames that are nearly alike are not separate evidence.
        resamples: how often the images are redrawn.
    """
    truth = Truth.of(as_split(data), protocol)
    sides: list[Any] = [side if type(side) in (list, tuple) else [side] for side in (a, b)]
    first, second = ([match(results_of(run, truth).table, truth) for run in side] for side in sides)
    return Comparison(first, second, groups, resamples)
