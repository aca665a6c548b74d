"""The quality of FillDuck.paper() and of the default, on a real dataset with train and val splits."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import cv2
import numpy as np

import rrdata
from rrdata import geometry
from rrdata.fillduck import paper
from rrdata.fillduck.choice import ClassChoice
from rrdata.fillduck.patches import Patches
from rrdata.geometry import bases, fit_perspective
from rrdata.geometry.warps import Warp, nearest_pixels
from rrdata.imaging import encode
from rrdata.utils.files import write_atomically

RARE = ("bicycle", "tricycle", "awning-tricycle")
MARKER = (0, 255, 0)
TILE, COLUMNS, ROWS = 240, 8, 5


def size_moves(data: rrdata.Dataset) -> Iterator[tuple[float, float, float]]:
    """Log errors of no resizing, the paper's rule and ours, as an object moves to a hidden twin's place."""
    rng = np.random.default_rng(0)
    for sample in data:
        objects = sample.objects
        clear = (
            ClassChoice().includes(sample.classes, objects.labels)
            & ~objects.truncated
            & (objects.occlusion == 0)
        )
        rows, sizes = geometry.centres(objects.boxes)[:, 1], geometry.diagonals(objects.boxes)
        twins = clear[:, None] & clear & (objects.labels[:, None] == objects.labels)
        twins &= (np.abs(rows[:, None] - rows) > 100) & (np.abs(np.log2(sizes[:, None] / sizes)) <= 1)
        for first, second in rng.permutation(np.argwhere(twins))[:5]:
            rest = objects.select(np.arange(len(rows)) != second)
            slope = paper.slope(sample.edited(objects=rest))
            theirs = paper.size_factors(objects.boxes[[first]], rows[[second]], slope)[0]
            fit, donor = fit_perspective(rest, sample.size), np.arange(len(rows)) == first
            start = Patches.of_groups(objects, donor[None], 1).levels(fit)[0]
            ours = np.exp(fit.level(bases(objects.boxes[[second]]))[0] - start)
            yield tuple(np.log(np.array([1, theirs, ours]) * sizes[first] / sizes[second]))


def colour_step(image: np.ndarray, rect: list[float], depth: int) -> float:
    """Mean difference in grey levels between the pixels just outside a rectangle and those `depth` inside."""
    left, top, right, bottom = nearest_pixels(rect)
    if (
        min(left, top) < 1
        or right >= image.shape[1]
        or bottom >= image.shape[0]
        or min(right - left, bottom - top) < depth
    ):
        return np.nan
    around = image[top - 1 : bottom + 1, left - 1 : right + 1].astype(int)
    sides = (around, around[::-1], around.swapaxes(0, 1), around.swapaxes(0, 1)[::-1])
    return np.concatenate([np.abs(side[0, 1:-1] - side[depth, 1:-1]) for side in sides]).mean()


def paste_figures(data: rrdata.Dataset, pasting: rrdata.FillDuck) -> dict[str, str]:
    counts, touching, steps = [], 0, []
    for index, original in enumerate(data):
        before = rrdata.MaskIgnore()(original)
        after = pasting(before, index)
        counts.append(len(after.paste_rects))
        touching += geometry.touches(after.paste_rects, before.boxes).any(axis=1).sum()
        for rect in after.paste_rects.tolist():
            steps.append(
                [
                    colour_step(each.image, rect, depth)
                    for each, depth in ((after, 1), (after, 2), (before, 1))
                ]
            )
    edge, deeper, untouched = np.nanmean(steps, axis=0)
    return {
        "images that get a paste": f"{np.mean(np.array(counts) > 0):.1%}",
        "patches an image": f"{np.mean(counts):.1f}",
        "patches that touch a labelled box": f"{touching} of {sum(counts)}",
        "colour step across the border": f"{edge:.1f}",
        "  to the second pixel inside": f"{deeper:.1f}",
        "  at the same places, unpasted": f"{untouched:.1f}",
    }


def class_shares(data: rrdata.Dataset, pasting: rrdata.FillDuck | bool) -> np.ndarray:
    recipe = rrdata.train_recipe(fillduck=pasting, balanced=0, mosaic=0)
    labels = [
        recipe(sample, np.random.default_rng([seed, index])).labels
        for index, sample in enumerate(data)
        for seed in range(5)
    ]
    counts = np.bincount(np.concatenate(labels), minlength=len(data.classes))
    return counts / counts.sum()


def marker_pixels(data: rrdata.Dataset) -> dict[str, int]:
    """Paint the objects of held-out images, and count that colour in training batches."""

    def count(train: object, donors: object) -> int:
        batches = rrdata.make_loader(train, rrdata.train_recipe(donors=donors))
        return sum(int((b.images[:, 1].int() - b.images[:, [0, 2]].amax(dim=1) > 170).sum()) for b in batches)

    with tempfile.TemporaryDirectory() as folder:
        for index, sample in enumerate(data):
            marked = sample.image.copy()
            for left, top, right, bottom in sample.boxes.astype(int).tolist():
                marked[top:bottom, left:right] = MARKER
            labels = data.split.label_folders[0] / f"{sample.name}.txt"
            for split, name, image in (
                ("train", "a", sample.image),
                ("val", "b", marked),
                ("both", "a", sample.image),
                ("both", "b", marked),
            ):
                write_atomically(Path(folder, split, "images", f"{name}{index}.png"), encode(image, ".png"))
                Path(folder, split, "annotations").mkdir(exist_ok=True)
                shutil.copyfile(labels, Path(folder, split, "annotations", f"{name}{index}.txt"))
        train, both = rrdata.open_dataset(folder, "train"), rrdata.open_dataset(folder, "both")
        subset = both[: len(data)]
        return {
            "by folder": count(train, train),
            "by subset": count(subset, subset),
            "control, leaking on purpose": count(subset, both),
        }


def write_sheets(data: rrdata.Dataset, pasting: rrdata.FillDuck, prefix: Path, count: int = 200) -> int:
    """Enlarged random pastes, each at the centre of its numbered tile. Returns the number of images used."""
    scenes = [pasting(rrdata.MaskIgnore()(sample), index) for index, sample in enumerate(data)]
    pastes = [(scene, rect) for scene in scenes for rect in scene.paste_rects]
    chosen = [pastes[index] for index in np.random.default_rng(0).permutation(len(pastes))[:count]]
    tiles = []
    for number, (scene, rect) in enumerate(chosen):
        centre, half = (rect[:2] + rect[2:]) / 2, 2.5 * (rect[2:] - rect[:2]).max()
        warp = Warp.between((*(centre - half).tolist(), *(centre + half).tolist()), (0, 0, TILE, TILE))
        tile = scene.warped(warp, (TILE, TILE)).image.copy()
        cv2.putText(tile, str(number), (3, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 0))
        cv2.line(tile, (TILE // 2, 152), (TILE // 2, 164), (255, 0, 255), 2)
        tiles.append(np.pad(tile, ((1, 1), (1, 1), (0, 0))))
    for page, sheet in enumerate(np.reshape(tiles, (-1, ROWS, COLUMNS, TILE + 2, TILE + 2, 3))):
        write_atomically(
            Path(f"{prefix}-{page}.png"), encode(np.vstack([np.hstack(row) for row in sheet]), ".png")
        )
    return len({scene.name for scene, _ in chosen})


@click.command(help=__doc__)
@click.argument("root")
@click.option(
    "--annotations",
    help="A dataset with all of train and test-dev, for the size test. Default: ROOT's train.",
)
@click.option(
    "--sheets",
    type=click.Path(path_type=Path),
    help="Write 200 pastes in val images here, to be judged by eye.",
)
def main(root: str, annotations: str | None, sheets: Path | None) -> None:
    def show(title: str, *values: object) -> None:
        print(f"{title:48}" + "".join(f"{value!s:>16}" for value in values))

    data = rrdata.open_dataset(root, "train")
    arms = {
        "paper": rrdata.FillDuck.paper(),
        "no bank": rrdata.FillDuck(),
        "default": rrdata.FillDuck(donors=data),
    }
    show(f"{len(data)} training images", *arms)
    for split in ("train", "test-dev") if annotations else ("train",):
        errors = np.abs(list(size_moves(rrdata.open_dataset(annotations or root, split))))
        unresized, theirs, ours = (f"{share:.1%}" for share in (errors > np.log(1.5)).mean(axis=0))
        show(f"off by over 1.5x, {split} (unresized: {unresized})", theirs, ours, ours, f"n={len(errors)}")
    figures = [paste_figures(data, pasting) for pasting in arms.values()]
    for title in figures[0]:
        show(title, *(each[title] for each in figures))
    natural, shares = class_shares(data, False), [class_shares(data, pasting) for pasting in arms.values()]
    for name in RARE:
        label = data.classes.index(name)
        show(
            f"{name}, times its natural {natural[label]:.1%}",
            *(f"{share[label] / natural[label]:.2f}" for share in shares),
        )
    kinds = np.bincount(arms["default"].bank.index.kinds)
    print(
        "patches in the bank:",
        {data.classes[label]: int(count) for label, count in enumerate(kinds) if count},
    )
    print("marker pixels in batches:", marker_pixels(data.thinned(24)))
    for name in ("paper", "default") if sheets else ():
        images = write_sheets(rrdata.open_dataset(root, "val"), arms[name], sheets / name)
        print(f"wrote {sheets / name}-*.png, from {images} val images")


if __name__ == "__main__":
    main()
