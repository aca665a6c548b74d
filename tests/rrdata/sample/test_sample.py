import pickle
from dataclasses import FrozenInstanceError, fields

import numpy as np
import pytest

import rrdata
from rrdata import InputError, Sample
from rrdata.sample.sample import Edits
from rrdata.transforms.geometry import crop, rescale
from tests.support import painted

IMAGE = np.zeros((30, 40, 3), np.uint8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": IMAGE.astype(float)}, "uint8"),
        ({"image": IMAGE[..., 0]}, r"\(H, W, 3\)"),
        ({"boxes": [[5, 5, 2, 9]]}, "x1 < x2"),
        ({"boxes": [[5, 5, np.nan, 9]]}, "finite"),
        ({"boxes": [[0.1, 0.1, 0.5, 0.5]]}, "normalised"),
        ({"boxes": [[50, 5, 60, 9]]}, "outside"),
        ({"labels": [0, 1]}, "1 boxes need labels"),
        ({"labels": ["car"]}, "whole numbers"),
        ({"labels": [2], "classes": ["a", "b"]}, "past the last"),
        ({"road": np.ones((40, 30))}, "does not have the shape"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Sample(**{"image": IMAGE, "boxes": [[1, 1, 5, 5]], "labels": [0]} | arguments)


def test_a_sample_is_frozen_and_leaves_the_callers_arrays_alone():
    image, boxes = IMAGE.copy(), np.array([[1, 1, 5, 5]], np.float32)
    sample = Sample(image, boxes, [0])
    image[:], boxes[:] = 9, 9
    assert not sample.image.any()
    assert sample.boxes.tolist() == [[1, 1, 5, 5]]
    for array in (sample.image, sample.boxes, sample.labels, rrdata.RandomCrop(16)(sample).image):
        assert not array.flags.writeable
    with pytest.raises(FrozenInstanceError):
        sample.boxes = boxes


def test_pixels_are_decoded_late_and_rendered_once(own_root, rng):
    data = rrdata.open_dataset(own_root)
    sample = rrdata.RandomCrop(64)(rrdata.MultiScale()(data[0], rng), rng)
    content = data.image_path(0).read_bytes()
    data.image_path(0).write_bytes(content[:2000])
    with pytest.raises(InputError, match="truncated"):
        _ = sample.image
    data.image_path(0).write_bytes(content)
    assert sample.image is sample.image


def test_a_pixel_step_keeps_the_road_and_every_field(demo, rng):
    sample = rrdata.FillDuck()(rrdata.HorizontalFlip(1)(demo[0]), rng)
    for changed in (
        sample.replace(image=255 - sample.image),
        sample.replace(image=sample.image // 2, boxes=sample.boxes),
    ):
        assert np.array_equal(changed.road, sample.road)
        assert np.array_equal(changed.ignored, sample.ignored)
        assert np.array_equal(changed.pasted, sample.pasted)


def test_a_foreign_geometric_step_leaves_nothing_stale():
    road = np.zeros((300, 400), bool)
    road[:, :50] = True
    sample = painted([[10, 100, 30, 140]], [0], road=road, ignored=[[0, 0, 20, 20]])
    moved = {"image": sample.image[:, ::-1], "boxes": [[370, 100, 390, 140]]}
    with pytest.raises(InputError, match=r"ignored= and road=.*with_geometry.*with_pixels"):
        sample.replace(**moved)
    assert sample.replace(**moved, ignored=[[380, 0, 400, 20]], road=road[:, ::-1]).road[:, 350:].all()
    mirrored = sample.with_geometry(**moved)
    assert not mirrored.road[:, :50].any()
    assert mirrored.road[:, 300:].any()
    assert not len(mirrored.ignored)
    with pytest.raises(InputError, match="boxes="):
        sample.replace(image=sample.image[:100])


def test_fields_follow_their_boxes_through_replace(rng):
    sample = rrdata.FillDuck()(painted([[10, 100, 30, 140], [200, 50, 260, 90]], [0, 3]), rng)
    reordered = sample.replace(boxes=sample.boxes[:0:-1])
    assert reordered.pasted.tolist() == sample.pasted[:0:-1].tolist()
    assert reordered.labels.tolist() == sample.labels[:0:-1].tolist()
    with pytest.raises(InputError, match="labels="):
        sample.replace(boxes=[[0, 0, 5, 5]])


def test_an_unrendered_sample_pickles_without_its_dataset(demo, rng):
    sample = rrdata.train_recipe()(demo[0], rng)
    content = pickle.dumps(sample)
    assert demo.names[1].encode() not in content
    assert np.array_equal(pickle.loads(content).image, sample.image)


def test_replace_keeps_dropped_boxes_clear_and_guesses_no_label():
    sample = painted([[10, 10, 30, 30], [70, 10, 90, 30], [70, 10, 90, 30]], [0, 1, 2], size=(100, 50))
    fewer = sample.replace(boxes=sample.boxes[1:])
    assert (fewer.labels.tolist(), fewer.others.tolist()) == ([1, 2], [[10, 10, 30, 30]])
    pair = sample.select([0, 1])
    with pytest.raises(InputError, match="labels="):
        pair.with_geometry(pair.image[:, ::-1], pair.boxes[::-1])


def test_rounding_the_boxes_in_a_colour_step_loses_nothing():
    road = np.arange(400) < np.full((300, 1), 50)
    sample = rescale(painted([[11, 101, 31, 141]], [0], road=road, ignored=[[0, 0, 20, 20]]), 1.15)
    changed = sample.replace(image=sample.image // 2, boxes=sample.boxes.round())
    assert not np.array_equal(changed.boxes, sample.boxes)
    assert np.array_equal(changed.ignored, sample.ignored)
    assert np.array_equal(changed.road, sample.road)


def test_with_no_box_to_tell_by_replace_names_the_explicit_methods():
    sample = painted([], [], ignored=[[0, 0, 20, 20]])
    with pytest.raises(InputError, match="with_pixels"):
        sample.replace(image=sample.image // 2, boxes=sample.boxes)
    changed = sample.with_pixels(sample.image // 2).with_objects([[50, 50, 60, 60]], [1])
    assert (changed.ignored.tolist(), changed.road.all()) == ([[0, 0, 20, 20]], True)
    with pytest.raises(InputError, match="with_geometry"):
        sample.with_pixels(IMAGE)


def test_replace_follows_a_geometric_step_where_nothing_can_be_lost():
    moved = Sample(IMAGE, [[1, 1, 5, 5]], [3]).replace(image=IMAGE[:20], boxes=[[2, 2, 9, 9]])
    assert (moved.size, moved.labels.tolist()) == ((40, 20), [3])


def test_a_new_road_keeps_the_zoom_and_the_padding():
    sample = crop(rescale(painted([[10, 10, 30, 40]], [0]), 0.5), 0, 0, (256, 256))
    changed = sample.replace(road=np.ones((256, 256), bool))
    assert (changed.zoom, changed.unpadded) == (0.5, (0, 0, 200, 150))


def test_edits_are_typed_as_the_fields_are():
    assert Edits.__annotations__ == {field.name: field.type for field in fields(Sample)}


def test_rounded_boxes_are_recognised_in_any_order():
    sample = painted([[10, 10, 30, 30], [70, 10, 90, 30], [40, 40, 50, 45]], [0, 1, 2])
    assert sample.with_objects(sample.boxes[::-1] + 0.4).labels.tolist() == [2, 1, 0]
    assert sample.with_objects(sample.boxes[:2] + 0.4).others.tolist() == [[40, 40, 50, 45]]


def test_class_names_may_be_numbers_but_not_one_string():
    assert rrdata.train_recipe()(painted([[10, 10, 30, 30]], [0], classes=[7, 9]), 0).classes == ("7", "9")
    with pytest.raises(InputError, match="a list in the order"):
        Sample(IMAGE, classes="car")
