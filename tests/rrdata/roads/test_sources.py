import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import rrdata
from rrdata import InputError
from rrdata.utils import cache
from tests.support import contents, invoke, write_split

ROW = "100,100,20,30,1,1,0,0"


@pytest.mark.parametrize(
    ("suffix", "white", "scale"),
    [(".png", 255, 1), (".png", 1, 1), (".JPG", 255, 1), (".png", 255, 0.25), (".jpg", 255, 2)],
)
def test_a_users_map_is_used_in_any_usual_form(tmp_path, suffix, white, scale):
    write_split(tmp_path, {"a": ROW})
    road = np.zeros((240, 320), np.uint8)
    road[100:180, 36:204] = white
    (tmp_path / "roadmap").mkdir()
    Image.fromarray(road).resize((int(320 * scale), int(240 * scale)), Image.NEAREST).save(
        tmp_path / f"roadmap/a{suffix}"
    )
    assert np.array_equal(rrdata.open_dataset(tmp_path)[0].road, road > 0)


def test_a_partly_filled_folder_is_reported_and_a_wrong_shape_refused(tmp_path):
    write_split(tmp_path / "data", {"a": ROW, "b": ROW})
    (tmp_path / "maps").mkdir()
    Image.new("L", (100, 100)).save(tmp_path / "maps/a.png")
    with pytest.warns(UserWarning, match="no road map for 1 of 2"):
        data = rrdata.open_dataset(tmp_path / "data", roadmaps=tmp_path / "maps")
    assert data[1].road.any()
    with pytest.raises(InputError, match=r"a\.png.*100x100"):
        rrdata.FillDuck()(data[0])


def test_estimates_are_cached_outside_the_dataset_and_never_stale(tmp_path, empty_cache):
    root = write_split(tmp_path / "data", {"a": ROW})
    before = contents(root)
    first = rrdata.open_dataset(root)[0].road
    assert first.any()
    assert contents(root) == before
    assert len(contents(cache.section_folder("roads"))) == 1
    assert np.array_equal(rrdata.open_dataset(root)[0].road, first)
    (root / "annotations/a.txt").write_text("250,20,20,30,1,1,0,0")
    assert not np.array_equal(rrdata.open_dataset(root)[0].road, first)
    Image.new("RGB", (320, 240)).save(root / "images/a.jpg")
    assert not rrdata.open_dataset(root)[0].road.any()


def test_a_cache_that_cannot_be_written_only_warns(demo, empty_cache):
    empty_cache.write_text("a file is in the way")
    with pytest.warns(UserWarning, match="RRDATA_CACHE"):
        assert rrdata.FillDuck(donors=demo)(demo[0], 0).pasted.any()


def test_several_processes_fill_one_cache(demo_root, empty_cache):
    code = (
        "import sys, zlib, rrdata; d = rrdata.open_dataset(sys.argv[1]); r = rrdata.train_recipe(donors=d);"
        "print([zlib.crc32(r(s, 0).image) for s in d])"
    )
    running = [
        subprocess.Popen([sys.executable, "-c", code, demo_root], stdout=subprocess.PIPE) for _ in range(3)
    ]
    assert len({process.communicate()[0] for process in running}) == 1
    assert [process.returncode for process in running] == [0, 0, 0]
    assert len(contents(cache.section_folder("roads"))) == 6
    assert not list(empty_cache.rglob("*.partial"))


def test_clearing_the_cache_spares_other_files(demo_root, empty_cache):
    assert rrdata.open_dataset(demo_root)[0].road.any()
    (empty_cache / "roads").write_text("mine")
    assert cache.usage()["roads"] > 0
    invoke("rrdata", "cache", "--clear")
    assert [path.name for path in empty_cache.iterdir()] == ["roads"]


def test_the_roadmap_command_resumes_and_its_maps_are_read_back(demo, demo_root, tmp_path):
    assert "Wrote 6" in invoke("rrdata", "roadmap", demo_root, "--out", tmp_path).output
    folder = tmp_path / "train/roadmap"
    (folder / "train_0002.png").unlink()
    Image.new("L", (96, 54), 255).save(folder / "train_0000.png")
    assert "Wrote 1 " in invoke("rrdata", "roadmap", demo_root, "--out", tmp_path).output
    mapped = rrdata.open_dataset(demo_root, roadmaps=tmp_path)
    assert mapped[0].road.all()
    assert np.array_equal(mapped[2].road, demo[2].road)
    assert (
        "inside"
        in invoke("rrdata", "roadmap", demo_root, "--out", demo_root / "train/images", status=1).output
    )


def test_splits_never_share_a_folder_of_written_maps(demo_root, tmp_path):
    invoke("rrdata", "roadmap", demo_root, "--split", "val", "--out", tmp_path / "roadmap")
    own = tmp_path / "roadmap/val/roadmap"
    assert (
        f"Wrote 0 road maps to {own}," in invoke("rrdata", "roadmap", demo_root / "val", "--out", own).output
    )
