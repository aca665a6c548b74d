import numpy as np
import pytest
import torch

import rrdata
from rrdata import InputError
from rrdata.imaging.canvas import MEAN_COLOUR
from rrdata.transforms.geometry import crop
from tests.support import inner, painted


def test_a_crop_keeps_a_box_only_if_more_than_half_is_inside():
    sample = painted([[90, 0, 110, 10], [89, 20, 109, 30], [0, 40, 101, 50]], [0, 1, 2])
    cropped = crop(sample, 0, 0, (100, 100))
    assert cropped.boxes.tolist() == [[89, 20, 100, 30]]
    assert cropped.objects.truncated.all()
    assert cropped.others.tolist() == [[90, 0, 100, 10], [0, 40, 100, 50]]


def test_an_empty_crop_moves_to_an_object(rng):
    sample = painted([[1900, 1400, 1920, 1430]], [0], size=(2000, 1500))
    crops = [rrdata.RandomCrop(64)(sample, rng) for _ in range(20)]
    assert all((inner(each.image, each.boxes[0], 0) == (250, 0, 0)).all() for each in crops)
    assert len({each.boxes.tobytes() for each in crops}) > 10


def test_crops_on_objects_follow_the_crowd(rng):
    crowd = [[100 + 5 * at, 100, 104 + 5 * at, 110] for at in range(9)]
    sample = painted([*crowd, [0, 300, 200, 500]], [0] * 9 + [1], size=(300, 600))

    def crowded(on_object):
        return sum(0 in rrdata.RandomCrop(300, on_object)(sample, rng).labels for _ in range(200))

    assert crowded(0) < 120 < 165 < crowded(1) < 200


def test_a_small_image_is_padded_at_the_right_and_bottom():
    sample = painted([[10, 10, 20, 20]], [0], size=(40, 30))
    cropped = rrdata.RandomCrop((64, 96))(sample)
    assert cropped.size == (96, 64)
    assert np.array_equal(cropped.image[:30, :40], sample.image)
    assert (cropped.image[30:] == MEAN_COLOUR).all()


def test_masking_paints_regions_and_drops_objects_half_inside_their_union():
    sample = painted([[0, 0, 20, 10], [0, 50, 21, 60]], [0, 1], ignored=[[0, 0, 6, 100], [4, 0, 10, 100]])
    masked = rrdata.MaskIgnore()(sample)
    assert masked.labels.tolist() == [1]
    assert (masked.image[:100, :10] == MEAN_COLOUR).all()
    assert np.array_equal(masked.image[:, 10:], sample.image[:, 10:])
    assert (~masked.road).sum() == 1000


def test_boxes_stay_on_their_pixels_through_the_recipe(rng):
    sample = painted([[50, 60, 70, 100], [300, 200, 330, 240]], [0, 9])
    for _ in range(20):
        result = rrdata.train_recipe(crop=256)(sample, rng)
        assert len(result.boxes)
        for box in result.boxes:
            assert (inner(result.image, box, 2)[..., 0] > 200).all()


def test_normalize_works_on_batches_and_not_in_compose():
    images = torch.full((1, 3, 2, 2), 255, dtype=torch.uint8)
    expected = [(1 - 0.485) / 0.229, (1 - 0.456) / 0.224, (1 - 0.406) / 0.225]
    assert rrdata.Normalize()(images)[0, :, 0, 0].tolist() == pytest.approx(expected)
    with pytest.raises(InputError, match="batches"):
        rrdata.Compose([rrdata.Normalize()])
    with pytest.raises(InputError, match="uint8"):
        rrdata.Normalize()(images.float())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: rrdata.MultiScale([]), "positive numbers"),
        (lambda: rrdata.RandomCrop(0), "positive whole number"),
        (lambda: rrdata.MultiScale(1.5), "a list of positive"),
        (lambda: rrdata.Compose([rrdata.HorizontalFlip]), "is not a step"),
        (lambda: rrdata.FillDuck([painted([], [])]), "donors go in donors="),
        (
            lambda: rrdata.FillDuck(["car"], weights={"bus": 2})(painted([], [])),
            "not among the classes to copy",
        ),
        (
            lambda: rrdata.FillDuck(donors=[painted([], []), painted([], [], classes=["boat"])]),
            "share one class list",
        ),
        (lambda: rrdata.make_loader("a/path"), "call open_dataset"),
        (lambda: rrdata.train_recipe(fillduck="paper"), "True, False or a step"),
        (lambda: rrdata.train_recipe().drawing_from([(1, 2)]), "expected samples, not tuple"),
        (lambda: rrdata.FillDuck(weights={0: "3"}), "not '3'"),
        (lambda: rrdata.FillDuck(exclude=[("a", -1)]), "pairs as in origins"),
        (lambda: rrdata.HorizontalFlip(2), "between 0 and 1"),
        (lambda: rrdata.FillDuck(density=5), "pastes per road pixel"),
        (lambda: rrdata.FillDuck(weights={"car": -1}), "must be 0 or more"),
        (lambda: rrdata.FillDuck(["bike"])(painted([[0, 0, 9, 9]], [0])), "no class 'bike'"),
        (lambda: rrdata.FillDuck()(np.zeros((9, 9, 3), np.uint8)), "takes an rrdata.Sample"),
        (lambda: rrdata.Compose([lambda sample, rng: None])(painted([], [])), "returned NoneType"),
    ],
)
def test_mistakes_get_a_message(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
