import base64
import io
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import rrdata
from tests.support import contents, invoke, modules_loaded_by


def crops_in(folder):
    found = re.findall(r'"data:image/png;base64,([^"]*)"', (folder / "index.html").read_text("utf-8"))
    return np.array([Image.open(io.BytesIO(base64.b64decode(text))) for text in found])


def test_the_page_shows_exactly_what_training_gets(demo, demo_root, tmp_path):
    invoke("rrdata", "preview", demo_root, "--count", 3, "--seed", 4, "--out", tmp_path)
    batch = next(iter(rrdata.make_loader(demo, rrdata.train_recipe(donors=demo), batch_size=3, seed=4)))
    assert np.array_equal(crops_in(tmp_path), batch.images.permute(0, 2, 3, 1))
    assert not re.search(r'(src|href)="(?!data:)', (tmp_path / "index.html").read_text("utf-8"))
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.height > 3 * 288


def test_flags_and_a_training_config_reach_the_recipe(demo, demo_root, tmp_path):
    (tmp_path / "run.toml").write_text(
        'preset = "tiny"\nseed = 2\n[train]\nlr = 0.1\n[recipe]\ndensity = 0.0002'
    )
    flags = ["--classes", "car, bus", "--weight", "bus=9", "--no-bank", "--targets", "anchors"]
    invoke(
        "rrdata",
        "preview",
        demo_root,
        "--count",
        2,
        "--config",
        tmp_path / "run.toml",
        *flags,
        "--out",
        tmp_path,
    )
    pasting = rrdata.FillDuck(["car", "bus"], 0.0002, weights={"bus": 9})
    recipe = rrdata.train_recipe(crop=320, scales=[0.8, 1, 1.25], fillduck=pasting, on_object=1)
    batch = next(iter(rrdata.make_loader(demo, recipe, batch_size=2, seed=2)))
    assert np.array_equal(crops_in(tmp_path), batch.images.permute(0, 2, 3, 1))


@pytest.mark.parametrize("command", [["preview", "--count", 1, "--out"], ["roadmap", "--out"]])
def test_no_framework_is_imported(demo_root, tmp_path, command):
    assert not modules_loaded_by("rrdata", *command, tmp_path, demo_root) & {
        "torch",
        "rrtrain",
        "timm",
        "pandas",
        "albumentations",
    }


def test_a_preview_replaces_only_a_preview(demo_root, tmp_path):
    for _ in range(2):
        invoke("rrdata", "preview", demo_root, "--count", 1, "--fillduck", "paper", "--out", tmp_path)
    (tmp_path / "index.html").write_text("my site")
    before = contents(tmp_path)
    invoke("rrdata", "preview", demo_root, "--out", tmp_path, status=1)
    assert contents(tmp_path) == before
    invoke("rrdata", "preview", demo_root, "--out", demo_root / "train/images/here", status=1)


def test_a_browser_shows_every_picture_and_an_odd_name_as_text(own_root, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium on PATH")
    name = '<img src=x> & "it\'s" {{7}}'
    for part, suffix in (("images", "jpg"), ("annotations", "txt")):
        (own_root / f"val/{part}/val_0000.{suffix}").rename(own_root / f"val/{part}/{name}.{suffix}")
    invoke("rrdata", "preview", own_root / "val", "--out", tmp_path / "out")
    probe = """<script>onload = () => document.body.innerText = "@" + [
        document.images.length > 18, [...document.images].every(image => image.naturalWidth > 0),
        ...[...document.querySelectorAll("h2")].map(title => btoa(title.textContent))].join("@")</script>"""
    page = tmp_path / "probed.html"
    page.write_text((tmp_path / "out/index.html").read_text("utf-8") + probe, "utf-8")
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    )
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        browser,
        *flags.split(),
        *as_root,
        f"--user-data-dir={tmp_path}/profile",
        "--dump-dom",
        page.as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "@true@true@" in shown
    assert f"@{base64.b64encode(name.encode()).decode()}" in shown
