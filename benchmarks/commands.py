"""Whole commands with their peak memory, from an empty cache, on DATA and on a tenth of it enlarged to 4K.

RUN is a trained run. FULL is the whole of VisDrone, whose train split is also checked at ten times its size.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

PATH = click.Path(exists=True, resolve_path=True, path_type=Path)


def measure(title: str, program: str, *arguments: object, compiling: bool = False) -> None:
    """From an empty cache and, if `compiling`, with none of Numba's code compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name(program), *map(str, arguments)]
        empty_cache = os.environ | {"RRDATA_CACHE": f"{folder}/cache"}
        empty_cache |= {"NUMBA_CACHE_DIR": f"{folder}/numba"} if compiling else {}
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder, env=empty_cache)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise click.ClickException(f"{title} failed")
        print(f"  {title:34}{time.perf_counter() - start:7.1f} s{usage.ru_maxrss / 1024:7.0f} MB", flush=True)


def measure_all(root: Path, run: Path) -> None:
    print(root.name)
    train = [root, "--split", "train"]
    measure("preview", "rrdata", "preview", *train)
    measure("check", "rrdata", "check", *train)
    measure("roadmap", "rrdata", "roadmap", *train, "--out", "out")
    measure("export --format yolo", "rrdata", "export", *train, "out", "--format", "yolo")
    measure(
        "export --format coco --copies 1", "rrdata", "export", *train, "out", "--format=coco", "--copies=1"
    )
    measure("eval", "rrtrain", "eval", run, root)
    measure("predict", "rrtrain", "predict", run, *root.glob("*val"), "--out", "out")


def write_4k(root: Path, out: Path) -> None:
    from benchmarks.large_photos import enlarge

    enlarge(root, out, 3840, one_in=10)


def repeated(split: Path, out: Path, times: int) -> Path:
    """A split that holds `times` links to each of another's folders."""
    for part in ("images", "annotations"):
        (out / part).mkdir(parents=True)
        for turn in range(times):
            (out / part / str(turn)).symlink_to(split / part)
    return out


@click.command(help=__doc__)
@click.argument("root", metavar="DATA", type=PATH)
@click.argument("run", type=PATH)
@click.option("--full", metavar="FULL", type=PATH)
def main(root: Path, run: Path, full: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # In another process, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_4k, root, Path(scratch, "4K")).result()
        measure("preview of the demo", "rrdata", "preview")
        measure("  the first on a machine", "rrdata", "preview", compiling=True)
        for each in filter(None, [root, Path(scratch, "4K"), full]):
            measure_all(each, run)
        if full:
            measure(
                "check, ten times",
                "rrdata",
                "check",
                repeated(*full.glob("*train"), Path(scratch, "ten"), 10),
            )


if __name__ == "__main__":
    main()
