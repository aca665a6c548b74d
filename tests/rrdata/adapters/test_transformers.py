import copy

import numpy as np
import pytest
from PIL import Image

import rrdata
from rrdata import InputError
from rrdata.adapters.transformers import DetectionDataset, FillDuck, to_coco
from rrdata.adapters.ultralytics.samples import as_shares
from tests.rrdata.adapters.scenes import NAMES, SIZE, WIDTH, donors, labels_seen, left_half, scene

SAMPLE = scene()
COUNT = len(SAMPLE.boxes)


@pytest.mark.parametrize("name", ["DetrImageProcessor", "RTDetrImageProcessor"])
def test_the_processor_loses_no_pasted_box(name):
    processor = getattr(pytest.importorskip("transformers"), name)(do_resize=False)
    image, target = FillDuck(donors=donors())(*to_coco(SAMPLE))
    labels = processor(images=image, annotations=target, return_tensors="pt")["labels"][0]
    centres, sizes = np.hsplit(labels["boxes"].numpy() * (SIZE * 2), 2)
    assert len(centres) == len(target["annotations"]) > COUNT
    assert labels["class_labels"].tolist() == labels_seen(image, np.hstack([centres, centres]))
    np.testing.assert_allclose(labels["area"], sizes.prod(axis=1), rtol=1e-3)


def test_pasted_annotations_have_every_field_and_the_input_is_kept():
    pixels, target = to_coco(SAMPLE, image_id=7)
    for number, each in enumerate(target["annotations"]):
        each.update(id=number, segmentation=[], category_id=each["category_id"] + 1)
    before = copy.deepcopy(target)
    fillduck = FillDuck(first_label=1, classes=[3], fill={"segmentation": []})
    image, new = fillduck(Image.fromarray(pixels), target, road=left_half())
    assert isinstance(image, Image.Image)
    assert target == before
    assert new["annotations"][:COUNT] == before["annotations"]
    assert len(new["annotations"]) > COUNT
    for each in new["annotations"][COUNT:]:
        assert each.keys() == before["annotations"][0].keys()
        assert (each["id"], each["image_id"], each["category_id"]) == (-1, 7, 3)
        assert each["bbox"][0] < WIDTH / 2


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ({"bbox": [1, 2, 3], "category_id": 0}, "four numbers"),
        ({"bbox": [1, 2, 3, 4], "category_id": "ant"}, "must be a number"),
        ({"bbox": [1, 2, 3, 4], "category_id": 0, "keypoints": []}, "need a value for 'keypoints'"),
    ],
)
def test_bad_annotations_are_refused(annotation, message):
    with pytest.raises(InputError, match=message):
        FillDuck()(SAMPLE.image, {"image_id": 0, "annotations": [annotation]})


def test_a_bare_list_or_a_grey_image_is_refused():
    image, target = to_coco(SAMPLE)
    with pytest.raises(InputError, match="the target must be"):
        FillDuck()(image, target["annotations"])
    with pytest.raises(InputError, match="must be RGB"):
        FillDuck()(Image.fromarray(image).convert("L"), target)


def test_the_dataset_gives_the_whole_recipe():
    processor = pytest.importorskip("transformers").DetrImageProcessor(do_resize=False)
    recipe = rrdata.train_recipe(crop=96, mosaic=1, balanced=1, fillduck=False)
    image, target = DetectionDataset([scene(labels=())], recipe.drawing_from([SAMPLE]))[0]
    boxes = rrdata.geometry.from_xywh(np.array([each["bbox"] for each in target["annotations"]]))
    assert [each["category_id"] for each in target["annotations"]] == labels_seen(image, boxes)
    item = DetectionDataset([SAMPLE], recipe, processor)[0]
    assert item["pixel_values"].shape == (3, 96, 96)
    assert len(item["labels"]["boxes"]) >= 4


@pytest.mark.parametrize("as_path", [False, True])
def test_a_class_map_keeps_the_callers_numbers(as_path, tmp_path):
    names = ["DontCare", *NAMES[1:]]
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    Image.fromarray(SAMPLE.image).save(tmp_path / "images/a.png")
    rows = np.column_stack([SAMPLE.labels, as_shares(SAMPLE.boxes, SIZE)])
    np.savetxt(tmp_path / "labels/a.txt", rows, ["%d", *["%.7f"] * 4])
    (tmp_path / "classes.txt").write_text("\n".join(names))

    def pasted(**options):
        source = {"donors": tmp_path} if as_path else {"names": names}
        image, target = FillDuck(**source, **options)(*to_coco(SAMPLE))
        new = target["annotations"][COUNT:]
        boxes = rrdata.geometry.from_xywh(np.array([each["bbox"] for each in new]))
        return set(zip(labels_seen(image, boxes), [each["category_id"] for each in new], strict=True))

    assert pasted() == {(1, 1), (2, 2)}
    assert pasted(classes=[2]) == pasted(class_map={"blue-beetle": "drop"}) == {(2, 2)}
    assert pasted(class_map={"blue-beetle": "grasshopper"}) == {(1, 2), (2, 2)}
