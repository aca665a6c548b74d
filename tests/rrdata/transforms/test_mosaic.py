"""Balanced sampling and mosaics, which bring in other photos."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rrdata
from rrdata import BalancedSampling, Compose, Mosaic, RandomCrop, geometry
from rrdata.imaging import MEAN_COLOUR
from tests.rrdata.adapters.scenes import labels_seen, scene
from tests.support import inner, painted


def photo(name, cars, buses):
    boxes = [[20 + 12 * (at % 30), 20 + 12 * (at // 30)] for at in range(cars + buses)]
    boxes = [[x, y, x + 8, y + 8] for x, y in boxes]
    return painted(boxes, [0] * cars + [1] * buses, classes=["car", "bus"], name=name)


def test_classes_and_photos_are_drawn_by_the_square_roots_of_their_counts(rng):
    data = [photo("many", 81, 0), photo("few", 9, 0), photo("buses", 0, 10), photo("empty", 0, 0)]
    step = BalancedSampling(1, data)
    shares = Counter(step(data[3], rng).name for _ in range(3000))
    expected = {"many": 3 / 4 * 3 / 4, "few": 3 / 4 * 1 / 4, "buses": 1 / 4}
    assert {name: count / 3000 for name, count in shares.items()} == pytest.approx(expected, abs=0.03)


def test_the_window_holds_the_rare_object_and_background_is_still_seen(rng):
    data = [painted([[10, 10, 20, 20], [370, 270, 380, 280]], [0, 1], name="a"), painted([], [], name="none")]
    recipe = Compose([BalancedSampling(0.8), RandomCrop(40)]).drawing_from(data)
    crops = [recipe(data[turn % 2], rng) for turn in range(600)]
    seen = Counter((each.name, *each.labels.tolist()) for each in crops)
    assert [seen["a", 0], seen["a", 1]] == pytest.approx([240, 240], abs=45)
    assert [seen["a",], seen["none",]] == pytest.approx([60, 60], abs=25)


@pytest.mark.parametrize("drawer", [BalancedSampling(1), Mosaic(128)])
def test_other_photos_go_through_the_earlier_steps(drawer):
    def blacken(sample, rng):
        return sample.with_pixels(sample.image * 0)

    recipe = Compose([blacken, Compose([drawer])]).drawing_from([scene(seed) for seed in range(4)])
    assert not any(recipe(scene(), seed).image.any() for seed in range(5))


@given(st.integers(0, 10_000))
def test_a_mosaics_boxes_pixels_and_origins_agree(seed):
    data = [scene(number).replace(name=str(number)) for number in range(4)]
    data = [rrdata.Sample(s.image, s.boxes, s.labels, classes=s.classes, name=s.name) for s in data]
    steps = [rrdata.MultiScale(), rrdata.FillDuck(), rrdata.VerticalFlip(), rrdata.RandomRotate90()]
    result = Compose([BalancedSampling(1), *steps, Mosaic((200, 240))]).drawing_from(data)(data[0], seed)
    assert (result.size, len(result.panes)) == ((240, 200), 4)
    assert 90 <= result.panes[0].visible[2] <= 150
    assert geometry.inside(result.boxes, (0, 0, 240, 200)).all()
    assert len(result.labels) >= 4
    assert result.labels.tolist() == labels_seen(result.image, result.boxes)
    assert result.labels.tolist() == [data[int(name)].labels[row] for name, row in result.origins]


def test_roads_and_regions_follow_into_a_mosaic_and_pastes_stay_in_their_panes(rng):
    road = np.arange(300)[:, None] > np.full(400, 150)
    sample = painted([[190, 100, 202, 116]], [0], road=road, ignored=[[150, 60, 170, 90]])
    sample = sample.with_pixels(np.where(road[..., None], np.uint8(60), sample.image))
    result = Compose([BalancedSampling(1), rrdata.MaskIgnore(), Mosaic(400)])(sample, rng)
    assert 0 < result.road.mean() < 1
    assert np.array_equal(result.road, (result.image == 60).all(axis=2))
    assert len(result.ignored)
    assert all((inner(result.image, box, 0) == MEAN_COLOUR).all() for box in result.ignored)

    pasted = rrdata.FillDuck()(result, rng)
    assert pasted.pasted.sum() > 5
    assert np.any([geometry.inside(pasted.paste_rects, pane.visible) for pane in result.panes], axis=0).all()
    for box in pasted.boxes[pasted.pasted]:
        assert result.road[int(box[3]), int(box[0] + box[2]) // 2]
        assert (inner(pasted.image, box, 2)[..., 0] > 120).all()


def test_a_mosaic_decodes_nothing_until_it_is_rendered(demo, monkeypatch):
    recipe = rrdata.train_recipe(donors=demo, mosaic=1, colour=True, turns=True).drawing_from(demo)
    with monkeypatch.context() as patch:
        patch.setattr("rrdata.imaging.Photo._read", lambda *_: pytest.fail("decoded"))
        result = recipe(demo[0], 0)
    assert len({name for name, _ in result.origins}) > 1
    assert result.image.shape == (512, 512, 3)


def test_a_loader_draws_only_from_its_own_fold():
    data = [photo(str(number), 3, 1) for number in range(6)]
    recipe = rrdata.train_recipe(crop=64, fillduck=False).drawing_from(data)
    assert {name for batch in rrdata.make_loader(data[:2], recipe).steps(8) for name in batch.names} == {
        "0",
        "1",
    }
    fixed = Compose([BalancedSampling(1, data[5:])])
    assert next(iter(rrdata.make_loader(data[:2], fixed))).names == ["5", "5"]


@pytest.mark.parametrize("balanced", [0, 1])
def test_an_object_that_fits_the_crop_but_no_pane_keeps_its_label(balanced):
    sample = painted([[100, 100, 400, 350]], [8], size=(900, 700))
    recipe = rrdata.train_recipe(fillduck=False, balanced=balanced, mosaic=1)
    for seed in range(20):
        assert recipe(sample, seed).labels.tolist() == [8] * 4
