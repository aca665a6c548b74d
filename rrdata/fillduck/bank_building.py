"""Making the donor bank from exactly the samples given, or finding it in the cache."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rrdata import geometry
from rrdata.fillduck import donors
from rrdata.fillduck.bank import DonorBank, Index, scene_look
from rrdata.fillduck.choice import ClassChoice
from rrdata.fillduck.patches import Patches, with_margins
from rrdata.geometry import Flags, Floats, Ints, Perspective, Pixels, Warp, fit_perspective, nearest_pixels
from rrdata.imaging import Photo
from rrdata.sample import Names, Sample
from rrdata.utils import InputError, cache, in_parallel, with_bar

_VERSION = "9"  # part of the cache key: raise it with any change to a bank's content
MAX_PER_CLASS, MAX_BYTES = 2000, 256 * 2**20
_MAX_SIDE = 192  # larger patches are shrunk
_MAX_PER_IMAGE = 96
# What counts as one unit of mismatch with any scene: busy surroundings, and a lack of contrast with them.
# A faint donor, cut from haze or glare, looks like a ghost elsewhere.
_CLUTTER, _CLEAR, _FAINTNESS = 0.14, 0.32, 0.06
_HIDDEN = 2.0  # a partly hidden donor brings along a piece of what hides it


class _Scene(NamedTuple):
    perspective: Perspective
    patches: Patches


class _Cut(NamedTuple):
    picture: Pixels
    patch: Patches  # one, in the picture's coordinates
    level: float
    look: Floats
    flaws: float


def load_bank(data: Sequence[Sample], choice: ClassChoice, with_roads: bool = False) -> DonorBank:
    """The bank of `data`'s objects that are in `choice`.

    If it must be built `with_roads`, each photo that is decoded for it gets its road map too.
    """
    if not len(data) or not isinstance(data[0], Sample):
        raise InputError(
            "donors must be a sequence of one or more samples, such as a dataset or a slice of one"
        )
    names = data[0].classes
    choice = choice.for_bank(names)
    parts = [_identity(sample, names) for sample in with_bar(data, len(data), "looking for the donor bank")]
    key = cache.digest(_VERSION, cv2.__version__, repr((choice, names)), *parts)
    return DonorBank(cache.locate("banks", key, lambda: _build(data, choice, with_roads)))


def _identity(sample: Sample, names: Names) -> str:
    if sample.classes != names:
        raise InputError(f"the donors must share one class list, but {sample.name or 'one'} has another")
    source, view, layers = sample.canvas
    if isinstance(source, Photo) and not layers:
        picture: str | bytes = f"{cache.file_stamp(source.path)}{view}"
    else:
        picture = sample.image.tobytes()
    arrays = (*sample.objects, sample.ignored, sample.others)
    return cache.digest(picture, sample.name, str(sample.size), *(array.tobytes() for array in arrays))


def _build(data: Sequence[Sample], choice: ClassChoice, with_roads: bool) -> bytes:
    """Choose patches from the boxes alone, and then decode only the photos that hold them."""
    names, rng = data[0].classes, np.random.default_rng(0)
    norms = donors.ClassNorms.of(with_bar(data, len(data), "measuring the classes"))
    scenes: list[_Scene] = []
    labels, photo_names, oddities = [], [], []
    for sample in with_bar(data, len(data), "choosing donors"):
        excess = norms.excess(sample)
        wanted = choice.includes(names, sample.labels) & (excess <= 0)
        whole = geometry.inside(sample.boxes, (1, 1, sample.size[0] - 1, sample.size[1] - 1))
        for row in np.flatnonzero((excess > 0) & whole).tolist():  # one that the edge cuts is merely cut
            oddities.append((-excess[row], len(scenes), sample.objects.rows[row], sample.labels[row]))
        patches = donors.own_patches(sample, wanted, _MAX_PER_IMAGE, rng)
        scenes.append(_Scene(fit_perspective(sample.objects, sample.size), patches))
        labels.append(sample.labels)
        photo_names.append(sample.name)
    counts = np.bincount(np.concatenate(labels), minlength=len(names or "1"))
    class_sizes = _usual_sizes([scene.perspective for scene in scenes], len(counts))

    everything = Patches.joined([scene.patches for scene in scenes])
    kinds = everything.kinds(choice.table(names, counts))
    chosen = _within_caps(everything, kinds, rng)
    by_image = np.split(chosen, np.cumsum([len(scene.patches.cores) for scene in scenes])[:-1])
    needed = [image for image, flags in enumerate(by_image) if flags.any()]

    def cut_image(turn: int) -> list[_Cut]:
        image = needed[turn]
        sample, (perspective, patches) = data[image], scenes[image]
        if with_roads:
            sample.roadmap.road()
        levels = patches.levels(perspective) + (perspective.scene_size(class_sizes) or 0)
        return [
            _cut(sample, patches.select(np.array([row])), levels[row], perspective.tilt)
            for row in by_image[image].nonzero()[0]
        ]

    cuts = [cut for some in in_parallel(cut_image, len(needed), "cutting donors") for cut in some]
    order = kinds[chosen].argsort(kind="stable")
    cuts = [cuts[row] for row in order]
    index = Index(
        *Patches.joined([Patches.none(donors.MAX_GROUP), *(cut.patch for cut in cuts)]),
        kinds=kinds[chosen][order],
        levels=np.array([cut.level for cut in cuts]),
        looks=np.array([cut.look for cut in cuts], np.float32).reshape(-1, 5),
        flaws=np.array([cut.flaws for cut in cuts], np.float32),
        shapes=np.array([cut.picture.shape[:2] for cut in cuts], np.int64).reshape(-1, 2),
        class_sizes=class_sizes,
        class_counts=counts,
        lowest=norms.lowest,
        highest=norms.highest,
        photo_names=np.array(photo_names),
        outliers=np.array([place for _, *place in sorted(oddities)], np.int64).reshape(-1, 3),
        photo_objects=np.array([len(some) for some in labels]),
    )
    return DonorBank.pack(index, [cut.picture for cut in cuts])


def _usual_sizes(perspectives: list[Perspective], classes: int) -> Floats:
    """Each class's log size, from a fit of size = image + class, so that altitude does not bias it."""
    images = np.repeat(np.arange(len(perspectives)), [len(each.labels) for each in perspectives])
    labels = np.concatenate([each.labels for each in perspectives])
    sizes = np.concatenate([each.constants for each in perspectives])
    weights = np.sqrt(np.concatenate([each.counts for each in perspectives]))

    def means(groups: Ints, values: Floats, count: int) -> Floats:
        return np.bincount(groups, weights * values, count) / np.maximum(
            np.bincount(groups, weights, count), 1e-9
        )

    by_class = means(labels, sizes, classes)
    for _ in range(10):
        by_image = means(images, sizes - by_class[labels], len(perspectives))
        by_class = means(labels, sizes - by_image[images], classes)
    return np.where(np.bincount(labels, minlength=classes) > 0, by_class, np.nan)


def _within_caps(patches: Patches, kinds: Ints, rng: np.random.Generator) -> Flags:
    """A random choice of each class's patches, up to its share of the bank."""
    sides = geometry.sizes(with_margins(patches.cores))
    size = 3 * (sides * np.minimum(_MAX_SIDE / sides.max(axis=1, initial=1), 1)[:, None] + 2).prod(axis=1)
    chosen, present = np.zeros(len(kinds), bool), np.unique(kinds)
    for kind in present:
        rows = rng.permutation(np.flatnonzero(kinds == kind))[:MAX_PER_CLASS]
        chosen[rows[size[rows].cumsum() <= MAX_BYTES / len(present)]] = True
    return chosen


def _cut(sample: Sample, patch: Patches, level: float, tilt: float) -> _Cut:
    rect = with_margins(patch.cores)[0]
    (left, top), (right, bottom) = np.floor(rect[:2]).tolist(), np.ceil(rect[2:]).tolist()
    shrink = min(_MAX_SIDE / max(right - left, bottom - top), 1)
    size = geometry.scaled_size((int(right - left), int(bottom - top)), shrink)
    warp = Warp.between((left, top, right, bottom), (0, 0, *size))
    picture = sample.canvas.moved(warp, size).render()
    boxes = warp.boxes(patch.boxes[0]).astype(np.float32)[None]
    patch = patch._replace(cores=warp.boxes(patch.cores), boxes=boxes)

    border = np.ones(picture.shape[:2], np.uint8)
    x1, y1, x2, y2 = nearest_pixels(patch.cores[0].tolist())
    border[y1:y2, x1:x2] = 0
    mean, deviation = cv2.meanStdDev(picture, mask=border)
    brightness = mean.mean() + 20
    contrast = (
        np.sqrt(np.mean((picture[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)] - mean.ravel()) ** 2))
        / brightness
    )
    flaws = (deviation.mean() / brightness / _CLUTTER) ** 2 + (max(_CLEAR - contrast, 0) / _FAINTNESS) ** 2
    level += np.log(shrink)
    look = scene_look(level, tilt, mean.ravel())
    return _Cut(picture, patch, level, look, flaws + _HIDDEN * patch.partly_hidden()[0])
