"""The rrdata command. Each subcommand imports what it needs, which keeps --help quick."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rrcli.common import (
    PATH,
    command_group,
    config_option,
    data_or_demo,
    dataset_root,
    json_option,
    map_option,
    roadmaps_option,
    set_option,
)
from rrdata.formats import FORMAT_NAMES

if TYPE_CHECKING:
    from rrdata.loading import DataConfig

_QUICK_BANK_IMAGES = 80
seed_option = click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Default: 0, or the config's.")


def pasting_options(command: Callable[..., None]) -> Callable[..., None]:
    """FillDuck's settings; the command passes them on to `_config`."""
    options = [
        click.option(
            "--fillduck", type=click.Choice(["default", "paper", "off"]), help="Which FillDuck pastes."
        ),
        click.option("--classes", metavar="A,B,...", help="Copy only these classes."),
        click.option("--density", type=float, help="Pastes per road pixel. Default: 0.0001."),
        click.option(
            "--pastes",
            type=click.IntRange(0),
            metavar="N",
            help="Patches to paste in a photo, in place of --density.",
        ),
        click.option("--exclude", metavar="FILE", help="A list of donors that are never pasted."),
        click.option(
            "--weight", "weights", multiple=True, metavar="CLASS=W", help="A class's weight; repeatable."
        ),
        click.option("--bank/--no-bank", default=None, help="Paste objects from other images. Default: on."),
        map_option,
        config_option,
        set_option,
        seed_option,
        roadmaps_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@command_group
def main() -> None:
    """Augmentation and targets for drone imagery.

    DATA is a VisDrone, YOLO, Darknet, COCO or Pascal VOC dataset: its root, one split's folder, or the
    YAML, .data or JSON file that describes it.
    """


@main.command()
@data_or_demo
@click.option("--split", help="Default: the only split, or train.")
@click.option("--count", type=click.IntRange(1, 100), default=8, show_default=True, help="Images to show.")
@click.option("--out", type=PATH, metavar="DIR", default="preview", show_default=True)
@click.option("--targets", type=click.Choice(["heatmap", "anchors"]), default="heatmap", show_default=True)
@click.option(
    "--whole-bank", is_flag=True, help=f"Take donors from all images, not from {_QUICK_BANK_IMAGES}."
)
@click.option(
    "--ultralytics",
    type=click.IntRange(64, 4096),
    metavar="IMGSZ",
    help="Show what Ultralytics receives at this imgsz.",
)
@pasting_options
def preview(
    data: Path | None,
    split: str | None,
    count: int,
    out: Path,
    targets: str,
    whole_bank: bool,
    ultralytics: int | None,
    roadmaps: Path | None,
    **options: Any,
) -> None:
    """Show what training gets, as index.html and sheet.png. Without DATA, show the generated demo."""
    from rrdata import AnchorTargets, HeatmapTargets, open_dataset
    from rrdata.tools import PAGE, SHEET, write_preview

    if ultralytics and ultralytics % 32:
        raise click.BadParameter(f"{ultralytics} is not a multiple of 32", param_hint="--ultralytics")
    config = _config(demo=data is None, **options)
    dataset = open_dataset(dataset_root(data), split, class_map=config.data.class_map, roadmaps=roadmaps)
    encoder = HeatmapTargets() if targets == "heatmap" else AnchorTargets()
    bank_images = None if whole_bank else _QUICK_BANK_IMAGES
    for line in write_preview(
        dataset, config.recipe, encoder, out, count, config.seed, bank_images, ultralytics=ultralytics
    ):
        click.echo(line)
    click.echo(f"Wrote {out / PAGE} and {out / SHEET}")


@main.command()
@data_or_demo
@click.option("--split", help="Default: all.")
@click.option(
    "--crop", type=click.IntRange(1), default=512, show_default=True, help="Count objects larger than this."
)
@click.option(
    "--anchor-input", type=click.IntRange(1), default=640, show_default=True, help="A YOLO's input size."
)
@map_option
@config_option
@json_option
def check(
    data: Path | None,
    split: str | None,
    class_map: dict[str, str],
    config: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Count what DATA holds and list its problems. The status is 1 if a file cannot be used."""
    from rrdata import check_dataset

    report = check_dataset(dataset_root(data), split, class_map=_class_map(class_map, config), **options)
    click.echo(json.dumps(report.plain(), indent=1) if as_json else str(report))
    if report.errors:
        raise SystemExit(1)


@main.command()
@data_or_demo
@click.option("--out", type=PATH, metavar="DIR", required=True, help="Maps go to DIR/SPLIT/roadmap/.")
@click.option("--split", help="Default: the only split, or train.")
@click.option(
    "--format", "form", type=click.Choice(["png", "jpg"]), default="png", help="The original RRNet needs jpg."
)
@map_option
@config_option
def roadmap(
    data: Path | None, out: Path, split: str | None, form: str, class_map: dict[str, str], config: Path | None
) -> None:
    """Write estimated road maps, white on road. Maps that are there already are kept."""
    from rrdata.datasets import open_split
    from rrdata.formats import absolute, find_split
    from rrdata.tools import write_roadmaps

    root = absolute(dataset_root(data))
    dataset = open_split(root, find_split(root, split, "train"), class_map=_class_map(class_map, config))
    for note in dataset.notes:
        warnings.warn(note, stacklevel=1)
    folder, written, kept = write_roadmaps(dataset, out, f".{form}")
    click.echo(f"Wrote {written} road maps to {folder}, and kept {kept}")


@main.command()
@click.argument("data", type=PATH)
@click.argument("out", type=PATH)
@click.option("--format", "form", type=click.Choice(FORMAT_NAMES, case_sensitive=False), required=True)
@click.option("--split", help="Default: all.")
@click.option(
    "--copies", type=click.IntRange(0, 100), default=0, help="Pasted copies to add of each training image."
)
@click.option(
    "--tile", type=click.IntRange(32), metavar="SIZE", help="Cut larger photos into overlapping tiles."
)
@click.option(
    "--crops",
    type=click.IntRange(0, 10**7),
    default=0,
    metavar="N",
    help="Write N of the training recipe's crops in place of the training photos.",
)
@pasting_options
def export(
    data: Path,
    out: Path,
    form: str,
    split: str | None,
    copies: int,
    tile: int | None,
    crops: int,
    roadmaps: Path | None,
    **options: Any,
) -> None:
    """Write DATA to the new or empty folder OUT, in any format."""
    from rrdata.export import MANIFEST, export_dataset

    # A config may be given for its class map alone.
    for_pasting = [
        value for name, value in options.items() if name not in ("class_map", "config", "assignments")
    ]
    for_pasting += [text for text in options["assignments"] if not text.strip().startswith("data.")]
    if not (copies or crops) and any(value not in (None, ()) for value in (roadmaps, *for_pasting)):
        raise click.UsageError(
            "FillDuck's settings apply only to pasted copies or crops: add --copies N or --crops N"
        )
    config = _config(demo=False, **options)
    counts = export_dataset(
        data,
        out,
        form,
        split=split,
        class_map=config.data.class_map,
        copies=copies,
        tile=tile,
        crops=crops,
        recipe=config.recipe,
        seed=config.seed,
        roadmaps=roadmaps,
        pasting=config.recipe.pasting,
    )
    click.echo(f"Wrote {', '.join(f'{count} {name} images' for name, count in counts.items())} to {out}")
    if crops:
        manifest = json.loads((out.expanduser() / MANIFEST).read_bytes())
        click.echo(
            f"Train at {manifest['crop']} pixels. Validate and predict on photos at scale "
            f"{manifest['scale']:g}, as the other splits are: up to {manifest['longest_side']} pixels long."
        )


@main.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--train", type=click.IntRange(1), help="Training images. Default: 64.")
@click.option("--val", type=click.IntRange(0), help="Validation images. Default: 16.")
@click.option("--seed", type=click.IntRange(0), help="Default: 0.")
def demo(folder: Path, **options: int | None) -> None:
    """Write generated street scenes as a dataset in VisDrone's layout."""
    from rrdata.demo.dataset import write_demo

    write_demo(folder, **{name: value for name, value in options.items() if value is not None})
    click.echo(f"Wrote the demo to {folder}")


@main.command("cache")
@click.option("--clear", is_flag=True, help="Delete it; everything in it is made again when needed.")
def show_cache(clear: bool) -> None:
    """Show where the cache is and what it holds. RRDATA_CACHE moves it."""
    from rrdata.utils import cache

    if clear:
        cache.clear()
    click.echo(cache.cache_folder())
    for section, size in cache.usage().items():
        click.echo(f"  {section:8}{size / 1e6:9.1f} MB")


def _class_map(class_map: dict[str, str], config: Path | None) -> dict[str, str]:
    return _config(demo=False, config=config, class_map=class_map).data.class_map if config else class_map


def _config(
    demo: bool,
    config: Path | None,
    class_map: dict[str, str],
    assignments: tuple[str, ...] = (),
    seed: int | None = None,
    classes: str | None = None,
    weights: tuple[str, ...] = (),
    **recipe: Any,
) -> DataConfig:
    """The default recipe, or a training config's as `rrtrain run` would resolve it, with the flags on top."""
    from rrdata.loading import DataConfig, read_assignments, read_settings_file, updated

    recipe["classes"] = [name.strip() for name in classes.split(",")] if classes else None
    recipe["weights"] = {
        name.strip(): value for name, _, value in (text.partition("=") for text in weights)
    } or None
    flags = {"seed": seed} | {f"recipe.{name}": value for name, value in recipe.items()}
    flags = {key: value for key, value in flags.items() if value is not None}
    overrides = read_settings_file(config) | read_assignments(assignments)
    if all(key.partition(".")[0] in DataConfig.model_fields for key in overrides):
        return _with_map(updated(DataConfig(), overrides | flags), class_map)

    from rrtrain.config import Config, read_overrides, resolve  # a preset's name, or a whole training config

    overrides = read_overrides(config, assignments) | flags
    whole = resolve(overrides, "tiny", demo) if "preset" in overrides else updated(Config(), overrides)
    return _with_map(whole, class_map)


def _with_map(config: DataConfig, class_map: dict[str, str]) -> DataConfig:
    from rrdata.loading import updated

    return updated(config, {"data.class_map": config.data.class_map | class_map})
