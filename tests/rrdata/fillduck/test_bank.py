import pickle
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import rrdata
from rrdata import FillDuck, InputError, geometry
from rrdata.fillduck import bank_building
from rrdata.imaging import files
from rrdata.imaging.windows import WindowReader
from rrdata.loading import RecipeSettings
from tests.support import inner, painted

CARS = [[100 + 90 * column, 100, 140 + 90 * column, 130] for column in range(3)]


def scene(zoom=1, light=1.0, bicycle=None):
    boxes = np.array(CARS + [[200, 200, 216, 216]] * bool(bicycle)) * zoom
    colours = [(20, 20, 20)] * 3 + [bicycle] * bool(bicycle)
    sample = painted(
        boxes.tolist(), [3, 3, 3, 2][: len(boxes)], size=(400 * zoom, 300 * zoom), colours=colours
    )
    return sample.replace(image=(sample.image * light).astype(np.uint8), road=sample.road)


def test_rare_classes_appear_where_an_image_has_none_at_its_scale():
    result = FillDuck("bicycle", donors=[scene(zoom=3, bicycle=(250, 0, 0))])(scene(zoom=2), 0)
    assert set(result.labels[result.pasted]) == {2}
    assert geometry.sizes(result.boxes[result.pasted]) == pytest.approx(32, abs=1)
    assert (inner(result.image, result.boxes[-1], 2)[..., 0] > 240).all()


def test_visdrones_large_classes_are_pasted_only_from_a_bank():
    assert set(FillDuck(donors=[scene()])(scene(), 0).labels[3:]) == {3}
    for pasting in (FillDuck(), FillDuck.paper()):
        assert "no object of a donor class" in pasting(scene(), 0).no_paste_reason


def test_donors_come_from_scenes_of_like_light():
    day, night = scene(bicycle=(250, 0, 0)), scene(light=0.15, bicycle=(0, 0, 250))
    pasting = FillDuck("bicycle", donors=[day, night])
    for light, channel in ((0.9, 0), (0.18, 2)):
        result = pasting(scene(light=light), 0)
        assert {inner(result.image, box).mean(axis=(0, 1)).argmax() for box in result.boxes[3:]} == {channel}
    assert "suits the scene" in FillDuck("bicycle", donors=[day])(scene(light=0.1), 0).no_paste_reason


@pytest.mark.parametrize("by", ["folder", "slice", "subset"])
def test_no_pixel_of_a_held_out_image_reaches_a_batch(own_root, by):
    if by == "folder":  # the same scenes as in training, so that the held-out donors suit them
        shutil.rmtree(own_root / "val")
        shutil.copytree(own_root / "train", own_root / "val")
    held_out = rrdata.open_dataset(own_root, "val") if by == "folder" else rrdata.open_dataset(own_root)[4:]
    for index, sample in enumerate(held_out):
        image = sample.image.copy()
        for box in sample.boxes:  # the ground stays, so that these would make good donors
            inner(image, box, 0)[:] = (0, 255, 0)
        Image.fromarray(image).save(held_out.image_path(index), quality=95)
    everything = rrdata.open_dataset(own_root, "train")
    train = {
        "folder": everything,
        "slice": everything[:4],
        "subset": torch.utils.data.Subset(everything, range(4)),
    }[by]

    def marked_pixels(donors):
        images = torch.cat(
            [b.images for b in rrdata.make_loader(train, rrdata.train_recipe(donors=donors)).steps(6)]
        )
        return int((images[:, 1].int() - images[:, [0, 2]].amax(dim=1) > 170).sum())

    assert marked_pixels([*train, *held_out]) > 1000
    assert marked_pixels(train) == 0


def test_cold_and_warm_caches_agree_and_an_edit_makes_a_new_bank(own_root, empty_cache):
    def pasted():
        data = rrdata.open_dataset(own_root)
        return rrdata.train_recipe(donors=data)(data[0], 0).image

    def banks():
        return len(list((empty_cache / "rrdata-banks").glob("*.sum")))

    assert np.array_equal(pasted(), pasted())
    assert banks() == 1
    annotation = own_root / "train/annotations/train_0003.txt"
    annotation.write_text(annotation.read_text().split("\n", 1)[1])
    pasted()
    Image.new("RGB", (960, 540)).save(own_root / "train/images/train_0004.jpg")
    pasted()
    FillDuck(["car"], donors=rrdata.open_dataset(own_root))
    assert banks() == 4


def test_the_bank_is_capped_and_pickles_as_a_path(demo, empty_cache, monkeypatch):
    monkeypatch.setattr(bank_building, "MAX_PER_CLASS", 5)
    pasting = FillDuck(donors=demo)
    assert np.bincount(pasting.bank.index.kinds).max() == 5
    assert len(pickle.dumps(pasting)) < 2000
    assert np.array_equal(pickle.loads(pickle.dumps(pasting))(demo[0], 1).image, pasting(demo[0], 1).image)


def test_donors_with_nothing_to_give_or_other_classes(demo):
    assert FillDuck(donors=[painted([], [])])(demo[0], 0).pasted.any()
    assert FillDuck(donors=demo)(painted([], []), 0).pasted.any()
    with pytest.raises(InputError, match="not those of the donors"):
        FillDuck(donors=demo)(painted([[9, 9, 20, 20]], [0], classes=["cow"]))
    with pytest.raises(InputError, match="one or more"):
        FillDuck(donors=[])


def test_preparing_roads_and_bank_decodes_each_photo_once(demo_root, empty_cache, monkeypatch):
    data, decoded, decode = rrdata.open_dataset(demo_root), [], files.decode
    monkeypatch.setattr(files, "decode", lambda path: decoded.append(path.stem) or decode(path))
    monkeypatch.setattr(WindowReader, "read", lambda *_: pytest.fail("decoded a window too"))
    RecipeSettings().prepare(data)
    RecipeSettings().build(data)
    assert sorted(decoded) == data.names
