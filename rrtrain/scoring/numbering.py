"""What the ids in a result file stand for.

Tools number classes and images in several ways, and a wrong guess makes perfect detections score 0. So every
numbering that fits is tried against the labels, and the one that the boxes clearly support is taken.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rrdata.datasets import Dataset
from rrdata.formats import DROPPED, ClassMap
from rrdata.geometry import Ints
from rrdata.sample import VISDRONE_CLASSES, are_visdrones
from rrdata.utils import InputError
from rrtrain.scoring.boxes import BoxTable, Pairs, overlapping
from rrtrain.scoring.naming import find_named
from rrtrain.scoring.reading import Written
from rrtrain.scoring.truth import Truth

_CLEARLY = 3  # times as many cases must favour a numbering as favour its rival
_MANY = 10  # objects, whose agreement is no accident


class _Candidate(NamedTuple):
    name: str
    places: Ints  # the image or label of each id
    usual: bool  # for this form of file
    support: NDArray[Any]  # how well each case agrees with the labels under it


def witnesses(found: BoxTable, truth: Truth) -> Pairs:
    """For each object, the most confident detection of any class that fits it closely, or else loosely."""
    pairs = overlapping(found, truth.objects)
    rows, count = np.arange(len(pairs.objects)), len(truth.objects.images)
    for merit in (
        1.0 * (pairs.overlaps >= 0.75),
        found.scores[pairs.detections],
        pairs.overlaps,
        -1.0 * rows,
    ):
        best = np.full(count, -np.inf)
        np.maximum.at(best, pairs.objects[rows], merit[rows])
        rows = rows[merit[rows] == best[pairs.objects[rows]]]
    return Pairs._make(field[rows] for field in pairs)


def number_images(written: Written, truth: Truth, asked: str | None) -> tuple[Ints, str]:
    """The position in the split of each of `written.images`, or -1, and the numbering's name."""
    data, keys = truth.data, [str(key) for key in written.images]
    if written.named and asked in (None, "names"):
        return find_named(keys, data.names), "names"
    if written.named:
        raise InputError("these results name their images, so --image-numbering does not apply")
    numberings = _image_numberings(keys, data)
    if asked:
        if asked not in numberings:
            raise InputError(f"--image-numbering {asked} needs a COCO dataset; use {', '.join(numberings)}")
        return numberings[asked], asked

    candidates = []
    for name, places in numberings.items():
        usual = name in ("ids", "names")  # these may also hold results for other splits
        if (places >= 0).any() if usual else (places >= 0).all():
            table = written.table._replace(images=places[written.table.images])
            pairs = witnesses(table, truth)
            support = np.bincount(written.table.images[pairs.detections], pairs.overlaps, len(keys))
            candidates.append(_Candidate(name, places, usual, support))
    if not candidates:
        return numberings["names"], "names"
    chosen = _standing_out(candidates, "images", "--image-numbering")
    return chosen.places, chosen.name


def number_classes(written: Written, votes: Ints, data: Dataset, asked: str | None) -> tuple[Ints, str]:
    """The label of each of `written.classes`, negative if it is not scored, and the numbering's name.

    `votes` is (2, N): the classes of the `witnesses` as written, and the labels of their objects.
    """
    ids = written.classes
    if asked and "=" in asked:
        pairs = [[part.strip() for part in pair.partition("=")] for pair in asked.split(",")]
        listed = {key: _label_of(name, data) for key, _, name in pairs}
        if ids and not listed.keys() & set(map(str, ids)):
            raise InputError(f"--numbering lists none of the results' classes, which are {shortened(ids)}")
        return np.array([listed.get(str(key), DROPPED) for key in ids], np.int64), "as given"
    if all(
        isinstance(key, str) and re.fullmatch(r"[0-9]{1,9}", key) and data.class_map.label_of(key) is None
        for key in ids
    ):
        ids = list(map(int, ids))  # a model with no names, as SAHI writes it
    if not ids or isinstance(ids[0], str):
        return np.array([_label_of(name, data) for name in ids], np.int64), "names" if ids else "none"
    numberings = _class_numberings(data)
    if asked and asked not in numberings:
        raise InputError(f"--numbering must be {', '.join(numberings)} or a list such as 0=car,1=bus")

    candidates = []
    for name, labels in numberings.items():
        if asked in (None, name) and labels.keys() >= set(ids):
            places = np.array([max(labels[key], -1) for key in ids])
            usual = {"yolo": name.endswith("from-0"), "visdrone": name == "visdrone"}.get(written.form, True)
            candidates.append(_Candidate(name, places, usual, 1.0 * (places[votes[0]] == votes[1])))
    if not candidates:
        raise InputError(
            f"the class ids {shortened(sorted(ids))} do not fit the classes {shortened(data.classes)}; "
            f"say what they stand for, as in --numbering '{min(ids)}={data.classes[0]},...'"
        )
    chosen = candidates[0] if asked else _standing_out(candidates, "classes", "--numbering")
    if not asked:
        _refuse_another_order(ids, chosen.places, votes, data)
    return chosen.places, chosen.name


def shortened(items: Sequence[Any], most: int = 16) -> str:
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most} more" if len(items) > most else "")


def _label_of(name: str, data: Dataset) -> int:
    label = data.class_map.label_of(name)
    if label is None:
        raise InputError(
            f"there is no class {name!r}; the split's are {shortened(data.classes)}. "
            "--map renames those, and --numbering lists the results' classes that count"
        )
    return label


def _image_numberings(keys: list[str], data: Dataset) -> dict[str, Ints]:
    ids, by_number = data.coco_ids(), defaultdict(list)
    for name in data.names:
        if (stem := name.rpartition("/")[2]).isdecimal():
            by_number[stem.lstrip("0") or "0"].append(name)  # Ultralytics gives 000012.jpg the id 12
    spelled = [by_number[key][0] if len(by_number.get(key, ())) == 1 else key for key in keys]

    def places(numbers: Sequence[Any]) -> Ints:
        known = {str(number): position for position, number in enumerate(numbers)}
        return np.array([known.get(key, -1) for key in keys], np.int64)

    order = {name: position for position, name in enumerate(sorted(data.split.images))}
    return {
        **({"ids": places([ids.images[name] for name in data.names])} if ids.own else {}),
        "names": find_named(spelled, data.names),
        **{f"from-{first}": places([order[name] + first for name in data.names]) for first in (1, 0)},
    }


def _class_numberings(data: Dataset) -> dict[str, dict[int, int]]:
    """By name, the label that each id has. A detector may have been trained with or without the class map."""
    mapped = data.class_map
    in_file = mapped.table.tolist()
    numberings = {}
    if are_visdrones(mapped.source):
        labels = map(mapped.label_of, ("ignored regions", *VISDRONE_CLASSES, "others"))
        numberings["visdrone"] = {at: DROPPED if label is None else label for at, label in enumerate(labels)}
    if data.coco_ids().own:
        numberings["ids"] = dict(zip(data.source_ids, in_file, strict=True))
    orders = {"": list(range(len(data.classes))), "file-": in_file}
    with suppress(InputError):  # the defaults may leave no class, and then there is no such order
        defaults = ClassMap.of(mapped.source, unused_parents=data.split.labels.unused_parents)
        orders["unmapped-"] = mapped.table[defaults.table >= 0].tolist()
    for prefix, order in orders.items():
        if not prefix or order != orders[""]:
            numberings[f"{prefix}from-0"] = dict(enumerate(order))
            numberings[f"{prefix}from-1"] = dict(enumerate([DROPPED, *order]))  # 0 is the background
    if "ids" in numberings:  # as converters to YOLO number them, even where the ids have gaps
        numberings["ids-minus-1"] = {key - 1: label for key, label in numberings["ids"].items()}
    return numberings


def _standing_out(candidates: list[_Candidate], what: str, option: str) -> _Candidate:
    """The one that clearly beats all others, or else the one among the usual that does."""
    alike: dict[bytes, _Candidate] = {}
    for candidate in sorted(candidates, key=lambda one: not one.usual):
        alike.setdefault(candidate.places.tobytes(), candidate)
    distinct = list(alike.values())
    usual = [candidate for candidate in distinct if candidate.usual]

    def beats(one: _Candidate, rival: _Candidate) -> bool:
        wins, losses = (one.support > rival.support).sum(), (one.support < rival.support).sum()
        return one is rival or bool(wins > 0 and wins >= _CLEARLY * losses)

    for rivals in (distinct, usual):
        for one in rivals:
            # A weak detector's mistakes must not pass for an unusual numbering.
            enough = np.count_nonzero(one.support) >= max(len(one.support) / 2, 2 if usual else 1)
            if (one.usual or enough) and all(beats(one, rival) for rival in rivals):
                return one
    fits = ", ".join(f"{one.name} ({np.count_nonzero(one.support)} agree)" for one in distinct)
    raise InputError(
        f"the boxes do not show how the {what} are numbered. These fit: {fits}. Set one with {option}"
    )


def _refuse_another_order(ids: list[int], labels: Ints, votes: Ints, data: Dataset) -> None:
    """A detector's mistakes scatter. Another order of classes pairs whole ids with other labels."""
    cells, counts = np.unique(votes[0] * len(data.classes) + votes[1], return_counts=True)
    written, true = np.divmod(cells, len(data.classes))
    paired = counts > 2 / 3 * np.maximum(np.bincount(votes[0])[written], np.bincount(votes[1])[true])
    moved = counts[paired & (labels[written] != true)]
    if moved.sum() >= (min(counts.sum() / 2, _MANY) if len(moved) > 1 else _MANY):
        meant = sorted(zip((ids[at] for at in written[paired]), true[paired], strict=True))
        listed = ",".join(f"{key}={data.classes[label]}" for key, label in meant)
        raise InputError(
            f"the classes seem to be in another order, since the boxes show {listed}. "
            "Say what every id stands for with --numbering, in that form"
        )
