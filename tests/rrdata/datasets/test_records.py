import gc
import os
import pickle
import weakref

import numpy as np
import pytest
from PIL import Image

import rrdata
from rrdata.datasets import records
from rrdata.formats.visdrone.reader import VisDroneLabels
from rrdata.utils import cache
from tests.support import write_split

ROW = "10,10,30,30,1,4,0,0\n"


@pytest.fixture
def settled(monkeypatch):
    """As if every file were written long ago."""
    monkeypatch.setattr(cache, "_CLOCK_TICK_NS", 0)


@pytest.fixture
def reads(monkeypatch):
    names, read = [], VisDroneLabels.read
    monkeypatch.setattr(
        VisDroneLabels, "read", lambda self, name, size: names.append(name) or read(self, name, size)
    )
    return names


def test_a_kept_sample_gives_the_same_crops_without_reading_labels_or_roads(
    demo_root, settled, reads, monkeypatch
):
    data = rrdata.open_dataset(demo_root)
    first = [rrdata.train_recipe()(sample, 3) for sample in data]
    reads.clear()
    monkeypatch.setattr("rrdata.roads.sources._cached", lambda *_: pytest.fail("read the road again"))
    for one, sample in zip(first, data[:], strict=True):
        again = rrdata.train_recipe()(sample, 3)
        assert np.array_equal(one.image, again.image)
        assert np.array_equal(one.boxes, again.boxes)
    assert not reads


@pytest.mark.parametrize("is_settled", [True, False])
def test_an_edit_of_the_labels_the_photo_or_the_road_map_shows_at_once(tmp_path, request, is_settled):
    if is_settled:
        request.getfixturevalue("settled")
    split = write_split(tmp_path / "train", {"a": ROW})
    (split / "roadmap").mkdir()
    Image.new("L", (32, 24), 255).save(split / "roadmap/a.png")
    for file in split.glob("*/*"):
        os.utime(file, (1e9, 1e9))
    data = rrdata.open_dataset(split)
    assert (data[0].labels.tolist(), data[0].road.all()) == ([3], True)

    (split / "annotations/a.txt").write_text(ROW.replace(",4,", ",5,"))
    assert (data[0].labels.tolist(), data[0].road.all()) == ([4], True)
    Image.new("L", (32, 24), 0).save(split / "roadmap/a.png")
    assert not data[0].road.any()
    Image.new("RGB", (640, 480)).save(split / "images/a.jpg")
    assert data[0].size == (640, 480)
    (split / "annotations/a.txt").unlink()
    with pytest.raises(rrdata.InputError, match=r"a\.txt"):
        data[0]


def test_no_pixels_are_kept(demo_root, settled, empty_cache):
    data = rrdata.open_dataset(demo_root)
    for _ in range(2):
        sample = data[0]
        pixels = weakref.ref(sample.canvas.source.pixels)
        assert sample.road.any()
        del sample
        gc.collect()
        assert pixels() is None


def test_the_memory_is_bounded_and_is_not_sent_to_workers(demo_root, settled, reads, monkeypatch):
    monkeypatch.setattr(records, "MAX_BYTES", 1)
    data = rrdata.open_dataset(demo_root)
    size = len(pickle.dumps(data))
    list(data)
    reads.clear()
    list(data)
    assert reads == data.names[1:]
    assert len(pickle.dumps(data)) == size


def test_what_scoring_reads_is_kept_until_it_is_edited(tmp_path, settled, monkeypatch):
    split = write_split(tmp_path / "val", {"a": ROW})
    data = rrdata.open_dataset(split)
    data.visdrone_rows(0)[:] = 0
    assert data.image_size(0) == (320, 240)
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.open", lambda *_, **__: pytest.fail("read again"))
        assert (data.visdrone_rows(0)[0, 5], data.image_size(0)) == (4, (320, 240))
    write_split(split, {"a": ROW * 2}, size=(640, 480))
    assert (len(data.visdrone_rows(0)), data.image_size(0)) == (2, (640, 480))
