"""Whole commands, with their peak memory, from a cold cache."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click


def run(title: str, *arguments: object, cache: Path) -> None:
    command = [sys.executable, "-c", "from rrcli.data import main; main()", *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, env=os.environ | {"RRDATA_CACHE": str(cache)}
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise click.ClickException(f"{title} failed")
    print(f"{title:44}{time.perf_counter() - start:7.2f} s{usage.ru_maxrss / 1024:7.0f} MB", flush=True)


def repeated(split: Path, out: Path, times: int) -> Path:
    """A split that holds `times` links to each of another's folders."""
    for part in ("images", "annotations"):
        (out / part).mkdir(parents=True)
        for turn in range(times):
            (out / part / str(turn)).symlink_to((split / part).absolute())
    return out


@click.command(help=__doc__)
@click.argument("root", type=click.Path(path_type=Path))
@click.option(
    "--full-train", type=click.Path(path_type=Path), help="The folder of VisDrone's whole train split."
)
def main(root: Path, full_train: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        jobs = {
            "--help": ["--help"],
            "preview, the demo": ["preview", "--out", folder / "demo"],
            "preview": ["preview", root, "--out", folder / "preview"],
            "check": ["check", root],
            "roadmap": ["roadmap", root, "--out", folder / "maps"],
            "export --format yolo": ["export", root, folder / "yolo", "--format", "yolo"],
            "export --format coco --copies 1": [
                "export",
                root,
                folder / "coco",
                "--format",
                "coco",
                "--copies",
                1,
            ],
        }
        if full_train:
            jobs["preview, full train"] = ["preview", full_train, "--out", folder / "full"]
            jobs["check, full train"] = ["check", full_train]
            jobs["check, ten times full train"] = ["check", repeated(full_train, folder / "ten", 10)]
        for number, (title, arguments) in enumerate(jobs.items()):
            run(f"rrdata {title}", *arguments, cache=folder / f"cache{number}")


if __name__ == "__main__":
    main()
