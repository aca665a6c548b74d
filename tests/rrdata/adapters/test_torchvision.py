import copy

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.ops import box_area
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional

import rrdata
from rrdata import InputError
from rrdata.adapters.torchvision import DetectionDataset, FillDuck, collate
from tests.rrdata.adapters.scenes import HEIGHT, WIDTH, donors, labels_seen, left_half, scene

SAMPLE = scene()
COUNT = len(SAMPLE.boxes)


@pytest.fixture
def pair():
    torch.manual_seed(0)
    return DetectionDataset([SAMPLE])[0]


def corners(target):
    return functional.convert_bounding_box_format(target["boxes"], new_format="XYXY")


def assert_labels_match_pixels(image, target):
    pixels = image if isinstance(image, Image.Image) else image.permute(1, 2, 0)
    assert (target["labels"] - 1).tolist() == labels_seen(pixels, corners(target))


@pytest.mark.parametrize("form", ["XYXY", "XYWH", "CXCYWH"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_every_field_stays_aligned(pair, form, dtype):
    image, target = pair
    target["boxes"] = functional.convert_bounding_box_format(target["boxes"], new_format=form).to(dtype)
    target |= {"tracks": list(range(COUNT)), "speeds": torch.ones(COUNT, 2), "gps": torch.zeros(COUNT)}
    before = copy.deepcopy(pair)
    fillduck = FillDuck(donors=donors(), fill={"tracks": -1, "speeds": 0}, per_image=["gps"])
    new_image, new = v2.Compose([fillduck, v2.RandomHorizontalFlip(1)])(image, target)

    added = len(new["boxes"]) - COUNT
    assert added > 0
    assert_labels_match_pixels(new_image, new)
    assert (new["boxes"].format.value, new["boxes"].dtype) == (form, dtype)
    assert new["tracks"] == [*range(COUNT), *[-1] * added]
    assert new["speeds"].tolist() == [[1, 1]] * COUNT + [[0, 0]] * added
    assert new["iscrowd"].tolist() == [0] * (COUNT + added)
    assert len(new["gps"]) == COUNT
    torch.testing.assert_close(
        new["area"], box_area(corners(new)).float(), atol=0.1, rtol=0 if dtype.is_floating_point else 0.35
    )
    torch.testing.assert_close(pair, before)


@pytest.mark.parametrize(
    "convert",
    [functional.to_pil_image, torch.Tensor.contiguous, lambda image: image.as_subclass(torch.Tensor)],
)
def test_the_image_keeps_its_type(pair, convert):
    image = convert(pair[0])
    result = FillDuck()({"image": image, **pair[1]})
    assert type(result["image"]) is type(image)
    assert len(result["labels"]) > COUNT
    assert_labels_match_pixels(result["image"], result)


def test_the_road_follows_a_flip_and_is_used_up(pair):
    image, target = pair
    target["road"] = tv_tensors.Mask(left_half()[None])
    _, new = v2.Compose([v2.RandomHorizontalFlip(1), FillDuck(), v2.SanitizeBoundingBoxes()])(image, target)
    assert len(new["boxes"]) > COUNT
    assert (new["boxes"][COUNT:, 2] > WIDTH / 2).all()
    assert "road" not in new
    assert "road" in target


def test_boxes_that_a_crop_emptied_keep_their_rows(pair):
    image, target = v2.CenterCrop((HEIGHT, 300))(*pair)
    _, new = FillDuck(donors=donors())(image, target)
    assert (box_area(target["boxes"]) == 0).any()
    assert len(new["boxes"]) > COUNT
    assert torch.equal(new["boxes"][:COUNT], target["boxes"])


def test_an_empty_image_gets_pastes_from_the_donors():
    image, target = DetectionDataset([scene(labels=())])[0]
    image, target = FillDuck(donors=donors())(image, target | {"road": tv_tensors.Mask(left_half())})
    assert len(target["labels"])
    assert_labels_match_pixels(image, target)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": torch.tensor(SAMPLE.labels)}, "first_label="),
        ({"labels": torch.ones(2)}, "9 boxes but 2 'labels'"),
        ({"boxes": torch.tensor(SAMPLE.boxes)}, "BoundingBoxes"),
        (
            {
                "boxes": tv_tensors.BoundingBoxes(
                    [[9, 9, 5, 5]] * COUNT, format="XYXY", canvas_size=(HEIGHT, WIDTH)
                )
            },
            "box format",
        ),
        (
            {"boxes": tv_tensors.BoundingBoxes([[0, 0, 5, 5]], format="XYXY", canvas_size=(9, 9))},
            "canvas_size",
        ),
        ({"masks": tv_tensors.Mask(torch.zeros(COUNT, HEIGHT, WIDTH))}, "need a value for 'masks'"),
        ({"road": torch.ones(HEIGHT, WIDTH)}, "would not follow flips"),
    ],
)
def test_mistakes_are_refused(pair, change, message):
    with pytest.raises(InputError, match=message):
        FillDuck()(pair[0], pair[1] | change)


def test_a_float_image_or_a_missing_target_is_refused(pair):
    with pytest.raises(InputError, match="before ToDtype"):
        FillDuck()(pair[0].float(), pair[1])
    with pytest.raises(InputError, match=r"takes \(image, target\)"):
        FillDuck()(pair[0])


def test_the_dataset_runs_a_recipe_and_gives_arrays_of_its_own():
    dataset = DetectionDataset([SAMPLE], rrdata.FillDuck(donors=donors()), road=True)
    (image,), (target,) = collate([dataset[0]])
    assert len(target["labels"]) > COUNT
    assert_labels_match_pixels(image, target)
    np.testing.assert_array_equal(target["road"], SAMPLE.road)
    DetectionDataset([SAMPLE])[0][0].zero_()
    assert SAMPLE.image.all()
