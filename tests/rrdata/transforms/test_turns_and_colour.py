import numpy as np
import pytest

import rrdata
from rrdata import ColorJitter, RandomRotate90, VerticalFlip, geometry
from rrdata.imaging import MEAN_COLOUR
from rrdata.transforms.colour import colour_matrix
from tests.support import painted


def people(height, growth=0.0, label=0):
    places = [(40 + 30 * at, 10 + 27 * at, 1 + growth * at) for at in range(10)]
    boxes = [[x, y, x + round(10 * size), y + round(height * size)] for x, y, size in places]
    return painted(boxes, [label] * 10)


def test_flips_and_turns_are_numpys(demo):
    image = demo[0].image
    assert np.array_equal(VerticalFlip(1)(demo[0]).image, image[::-1])
    turned = {RandomRotate90(1)(demo[0], seed).image.tobytes() for seed in range(12)}
    assert turned == {np.rot90(image, quarters).tobytes() for quarters in (1, 2, 3)}


@pytest.mark.parametrize("step", [VerticalFlip(1, only_from_above=True), RandomRotate90(1, True)])
@pytest.mark.parametrize(
    ("sample", "from_above"),
    [
        (people(11), True),
        (people(22), False),
        (RandomRotate90(1)(people(22), 0), False),
        (people(22, label=3), True),
        (people(11, growth=0.15, label=3), False),
        (painted([], []), False),
    ],
)
def test_only_views_from_above_are_turned(step, sample, from_above):
    assert (step(sample, 0) is not sample) == from_above


@pytest.mark.parametrize("turn", [VerticalFlip(1), RandomRotate90(1)])
def test_pasting_after_a_turn_equals_turning_after_pasting(demo, turn):
    pasting = rrdata.FillDuck(donors=demo)
    first, second = pasting(turn(demo[0], 3), 0), turn(pasting(demo[0], 0), 3)
    assert first.pasted.any()
    np.testing.assert_allclose(first.boxes, second.boxes, atol=1e-3)
    assert np.abs(first.image.astype(int) - second.image).max() <= 2
    assert geometry.inside(first.paste_rects, first.unpadded).all()


def test_each_colour_change_does_what_its_name_says():
    def changed(colour, brightness=1, contrast=1, saturation=1, hue=0):
        return (colour_matrix(brightness, contrast, saturation, hue) @ [*colour, 1]).round().tolist()

    assert changed((200, 100, 50)) == [200, 100, 50]
    assert changed((200, 100, 50), brightness=0.5) == [100, 50, 25]
    assert changed((214, 114, 14), contrast=0.5) == [164, 114, 64]
    assert changed((200, 100, 50), saturation=0) == [124] * 3
    assert changed((200, 100, 50), hue=1 / 3) == [50, 200, 100]
    assert changed((90, 90, 90), saturation=1.4, hue=0.2) == [90] * 3


def test_jitter_spares_the_padding_and_commutes_with_cropping(demo):
    padded = rrdata.RandomCrop(1000)(demo[0], 0)
    early, late = rrdata.RandomCrop(1000)(ColorJitter()(demo[0], 1), 0), ColorJitter()(padded, 1)
    assert np.array_equal(early.image, late.image)
    assert (late.image[540:] == MEAN_COLOUR).all()
    assert np.abs(late.image.astype(int) - padded.image).mean() > 2
