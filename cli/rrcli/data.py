"""The rrdata command. Each subcommand imports what it needs, which keeps --help quick."""

from pathlib import Path

import click

from rrcli.common import PATH, command_group, data_or_demo, dataset_root, roadmaps_option


@command_group
def main() -> None:
    """Augmentation and targets for drone imagery."""


@main.command()
@data_or_demo
@click.option("--split", help="Default: the only split, or train.")
@click.option("--count", type=click.IntRange(1, 100), default=8, show_default=True, help="Images to show.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--out", type=PATH, metavar="DIR", default="preview", show_default=True)
@roadmaps_option
def preview(
    data: Path | None, split: str | None, count: int, seed: int, out: Path, roadmaps: Path | None
) -> None:
    """Show what training gets, as index.html and sheet.png.

    DATA is a dataset's root or one split's folder. Left out, it is the generated demo.
    """
    from rrdata import open_dataset, train_recipe
    from rrdata.preview.writer import PAGE, SHEET, write_preview

    dataset = open_dataset(dataset_root(data), split, roadmaps=roadmaps)
    for name, summary in write_preview(dataset, train_recipe(), out, count, seed):
        click.echo(f"{name}: {summary}")
    click.echo(f"Wrote {out / PAGE} and {out / SHEET}")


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
    from rrdata import cache

    if clear:
        cache.clear()
    click.echo(cache.cache_folder())
    for section, size in cache.usage().items():
        click.echo(f"  {section:8}{size / 1e6:9.1f} MB")
