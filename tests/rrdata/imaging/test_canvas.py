"""The renderer's contract."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rrdata
from rrdata.geometry import View, Warp
from rrdata.imaging import Canvas, Inset, Recolour
from rrdata.imaging.canvas import MEAN_COLOUR
from rrdata.roads.grid import paint
from rrdata.transforms.geometry import crop, rescale, resize
from rrdata.transforms.turns import flip


@pytest.fixture(scope="module")
def steps(demo):
    return [
        *(rrdata.MultiScale([0.6, 0.8]), rrdata.MultiScale(), rrdata.MaskIgnore(), rrdata.HorizontalFlip(1)),
        *(rrdata.RandomCrop(256), rrdata.RandomCrop((384, 640))),
        *(rrdata.VerticalFlip(1), rrdata.RandomRotate90(1), rrdata.ColorJitter()),
        *(rrdata.FillDuck(), rrdata.FillDuck(donors=demo), rrdata.FillDuck.paper()),
    ]


@settings(max_examples=150)
@given(st.lists(st.integers(0, 11), min_size=1, max_size=5), st.integers(0, 10_000))
def test_rendering_after_each_step_equals_rendering_once(demo, steps, order, seed):
    once = stepwise = demo[seed % len(demo)]
    for turn, choice in enumerate(order):
        once = steps[choice](once, np.random.default_rng([seed, turn]))
        stepwise = steps[choice](stepwise, np.random.default_rng([seed, turn]))
        stepwise = stepwise.replace(image=stepwise.image)
    assert np.array_equal(once.boxes, stepwise.boxes)
    assert np.array_equal(once.labels, stepwise.labels)
    assert np.array_equal(once.road, stepwise.road)
    # Each extra resampling blurs a little, so compare at a coarser grain, where a misplaced patch shows.
    coarse = [cv2.blur(sample.image, (9, 9)).astype(int) for sample in (once, stepwise)]
    difference = np.abs(coarse[0] - coarse[1])
    assert difference.mean() < 1.5
    assert difference.max() < 48


@pytest.mark.parametrize("choice", range(12))
def test_every_transform_is_repeatable_and_changes_no_input(demo, steps, choice):
    sample = demo[1]
    first, second = steps[choice](sample, 5), steps[choice](sample, 5)
    assert np.array_equal(first.image, second.image)
    assert first.image.shape == (*first.size[::-1], 3)
    assert (first.boxes.dtype, first.labels.dtype, first.ignored.dtype) == (np.float32, np.int64, np.float32)
    assert len({len(field) for field in first.objects}) == 1
    for field in ("image", "boxes", "labels", "ignored", "road"):
        assert np.array_equal(getattr(sample, field), getattr(demo[1], field))


@pytest.mark.parametrize(("size", "method"), [((1296, 729), cv2.INTER_LINEAR), ((355, 200), cv2.INTER_AREA)])
def test_enlarging_is_bilinear_and_shrinking_area_filtered(demo, size, method):
    expected = cv2.resize(demo[0].image, size, interpolation=method)
    assert np.abs(resize(demo[0], size).image.astype(int) - expected).max() <= 4


def test_flips_and_crops_move_pixels_exactly(demo):
    assert np.array_equal(crop(flip(demo[0]), 30, 20, (100, 50)).image, demo[0].image[20:70, ::-1][:, 30:130])


def test_a_window_through_a_paste_shows_the_same_pixels(demo, rng):
    pasted = rrdata.FillDuck()(demo[0], rng)
    for x, y in ((pasted.paste_rects[:, :2] + pasted.paste_rects[:, 2:]) / 2).astype(int).tolist():
        window = crop(pasted, 0, 0, (x, y)).image
        assert np.abs(window.astype(int) - pasted.image[:y, :x]).max() <= 1


def test_what_a_crop_cut_away_does_not_come_back(demo):
    padded = crop(crop(demo[0], 400, 200, (50, 50)), 0, 0, (100, 100))
    assert (padded.image[50:] == MEAN_COLOUR).all()
    assert (padded.image[:, 50:] == MEAN_COLOUR).all()
    assert not padded.road[50:].any()


ORIENTATIONS = [Warp(x, y, transposed=t) for x in (1, -1) for y in (1, -1) for t in (False, True)]


def turned(array, orientation):
    array = array.swapaxes(0, 1) if orientation.transposed else array
    return array[:: int(orientation.scale_y), :: int(orientation.scale_x)]


@given(st.sampled_from(ORIENTATIONS), st.sampled_from(ORIENTATIONS), st.sampled_from([0.5, 1, 1.5]))
def test_all_flips_and_turns_move_pixels_pastes_boxes_and_road_together(demo, first, second, scale):
    sample = crop(rescale(rrdata.FillDuck()(demo[0], 0), scale), 30, 60, (400, 200))
    result = sample.warped(*first.in_place(sample.size))
    result = result.warped(*second.in_place(result.size))

    def boxed(each):
        return paint(each.size[::-1], each.boxes.round(2))

    assert np.array_equal(boxed(result), turned(turned(boxed(sample), first), second))
    assert (result.road != turned(turned(sample.road, first), second)).mean() < 0.01
    assert np.abs(result.image.astype(int) - turned(turned(sample.image, first), second)).mean() < 0.3
    assert result.view.warp.then(result.view.warp.inverse()) == pytest.approx(Warp())


def test_a_canvas_shows_several_sources_and_ends_in_a_colour(demo):
    left, right = (crop(demo[index], 100, 100, (60, 40)) for index in (0, 1))
    canvas = Canvas(None, View.whole((120, 40)))
    for layer in (
        Inset(left.canvas, 0, 0),
        Inset(right.canvas, 60, 0),
        Recolour(np.eye(3, 4)[::-1], (0, 0, 90, 40)),
    ):
        canvas = canvas.with_layer(layer)
    expected = np.hstack([left.image, right.image])
    expected[:, :90] = expected[:, :90, ::-1]
    assert np.array_equal(canvas.render(), expected)
    assert np.array_equal(canvas.moved(Warp(-1, 1, 100, 0), (70, 40)).render(), expected[:, 99:29:-1])
