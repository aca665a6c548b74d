import base64
import html
import io
import os
import re

import numpy as np
import pytest
import torch
from PIL import Image

import rrdata
from rrdata.loading import RecipeSettings
from rrdata.tools import write_preview
from rrdata.tools.preview.epoch import PLANNED_CROPS
from tests.browser import in_browser
from tests.support import contents, invoke, modules_loaded_by, write_split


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


def test_the_epoch_table_agrees_with_the_loader(demo, demo_root, tmp_path):
    invoke("rrdata", "preview", demo_root, "--count", 1, "--out", tmp_path)
    batches = list(rrdata.make_loader(demo, rrdata.train_recipe(donors=demo), 8).steps(PLANNED_CROPS // 8))
    bicycles = [batch.pasted[batch.valid & (batch.labels == 2)] for batch in batches]
    real, pasted = torch.cat(bicycles).long().bincount() * len(demo) / PLANNED_CROPS
    labelled = sum((sample.labels == 2).sum() for sample in demo)
    cells = f"<th>bicycle</th><td>{labelled}</td><td>{real:.0f}</td><td>{pasted:.0f}</td><td>5.0</td>"
    assert cells in (tmp_path / "index.html").read_text("utf-8")


def test_it_shows_what_ultralytics_receives(demo_root, tmp_path):
    output = invoke(
        "rrdata", "preview", demo_root, "--count", 1, "--ultralytics", 320, "--out", tmp_path
    ).output
    assert "imgsz=960" in output
    assert crops_in(tmp_path).shape == (1, 320, 320, 3)
    assert "Ultralytics gets this, at 320" in (tmp_path / "index.html").read_text("utf-8")


PROBE = """
const donor = [...page.querySelectorAll(".donor")].find(box => box.value.includes("<img"));
donor.click();
const frame = page.querySelector("section .frame");
frame.click();
const growth = page.querySelector("dialog[open] img").width / frame.clientWidth;
page.querySelector("dialog img").click();
return {
  growth,
  closed: !page.querySelector("dialog").open,
  loaded: page.images.length > 18 && [...page.images].every(image => image.naturalWidth > 0),
  fits: page.documentElement.scrollWidth <= page.documentElement.clientWidth,
  titles: [...page.querySelectorAll("h2, summary, text")].map(title => title.textContent),
  ticked: page.querySelector("#excluded").value,
};
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such file name")
@pytest.mark.parametrize("width", [1366, 375])
def test_a_browser_shows_odd_names_as_text_enlarges_and_lists_ticked_donors(own_root, tmp_path, width):
    name, bicycle = '<img src=x> & "it\'s" {{7}}', "</text><b>bike"
    for part, suffix in (("images", "jpg"), ("annotations", "txt")):
        (own_root / f"val/{part}/val_0000.{suffix}").rename(own_root / f"val/{part}/{name}.{suffix}")
    options = [
        own_root / "val",
        "--map",
        f"bicycle={bicycle}",
        "--set",
        "recipe.balanced=0",
        "--out",
        tmp_path / "out",
    ]
    invoke("rrdata", "preview", *options)
    shown = in_browser(tmp_path / "out/index.html", width, PROBE)
    assert (shown["loaded"], shown["fits"], shown["closed"]) == (True, True, True)
    assert shown["growth"] > (2 if width > 800 else 1)
    assert name in shown["titles"]
    assert shown["titles"].count(bicycle) > 1

    (tmp_path / "excluded.txt").write_text(shown["ticked"], "utf-8")
    invoke("rrdata", "preview", *options, "--exclude", tmp_path / "excluded.txt")
    assert shown["ticked"].strip() not in html.unescape((tmp_path / "out/index.html").read_text("utf-8"))


def test_a_quick_preview_counts_every_photo_and_finds_a_rare_class(tmp_path):
    rows = dict.fromkeys((f"{number:03}" for number in range(60)), "50,50,12,24,1,1,0,0")
    data = rrdata.open_dataset(write_split(tmp_path / "data", rows | {"007": "99,99,20,20,1,3,0,0"}))
    lines = write_preview(data, RecipeSettings(crop=64), rrdata.HeatmapTargets(), tmp_path / "out", 1, 0, 2)
    assert any("come from 13 of the images" in line for line in lines)
    page = (tmp_path / "out/index.html").read_text("utf-8")
    assert "<th>pedestrian</th><td>59</td>" in page
    assert "<th>bicycle</th><td>1</td>" in page
