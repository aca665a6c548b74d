import shutil
import subprocess
import sys
import tomllib
import zipfile
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import rrdata
import rrtrain

ROOT = Path(__file__).parents[1]
PACKAGES = ["rrdata", "rrtrain", "cli/rrcli"]


def test_the_lock_file_meets_every_declared_requirement():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (ROOT / "requirements-dev.txt").read_text("utf-8").splitlines()
    pins = [line.partition(" ;")[0].split("==") for line in lines if not line.startswith("#")]
    for wanted in map(
        Requirement, chain(project["dependencies"], *project["optional-dependencies"].values())
    ):
        locked = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert locked, f"{wanted} is not locked; CONTRIBUTING.md has the command"
        assert all(version in wanted.specifier for version in locked), (wanted, locked)


@pytest.mark.slow
def test_the_wheel_has_the_version_and_every_file_of_the_packages(tmp_path):
    # A copy, since setuptools reuses the file lists that earlier builds left in the tree.
    source = tmp_path / "source"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    files = {
        path.relative_to(folder.parent).as_posix()
        for folder in (source / package for package in PACKAGES)
        for path in folder.rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source], check=True)

    assert rrtrain.__version__ == rrdata.__version__
    with zipfile.ZipFile(tmp_path / f"rrnet_toolkit-{rrdata.__version__}-py3-none-any.whl") as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files
