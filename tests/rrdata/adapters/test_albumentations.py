import copy
import inspect
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rrdata
from rrdata import InputError
from rrdata.demo.dataset import write_demo
from tests.rrdata.adapters.scenes import NAMES, SIZE, WIDTH, donors, labels_seen, left_half, scene

A = pytest.importorskip("albumentations")

from rrdata.adapters.albumentations import FillDuck, PixelStep, pixel_step  # noqa: E402

SAMPLE = scene()
COUNT = len(SAMPLE.boxes)
# Each format as a matrix that takes xyxy pixels to it.
_NORMALISE = np.diag(1 / np.array(SIZE * 2))
FORMATS = {
    "pascal_voc": np.eye(4),
    "albumentations": _NORMALISE,
    "coco": np.array([[1, 0, -1, 0], [0, 1, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1]]),
    "yolo": _NORMALISE @ np.array([[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]]),
}


def compose(*transforms, form="pascal_voc", fields=("labels",), **arguments):
    return A.Compose(list(transforms), A.BboxParams(form, list(fields)), seed=0, **arguments)


def run(pipeline, sample=SAMPLE, **data):
    return pipeline(**{"image": sample.image, "bboxes": sample.boxes, "labels": sample.labels} | data)


def names_of(labels):
    return [NAMES[label] for label in labels]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist])
def test_every_box_format_keeps_every_field_aligned(form, container):
    given = {
        "image": SAMPLE.image.copy(),
        "bboxes": container(SAMPLE.boxes @ FORMATS[form]),
        "labels": container(SAMPLE.labels),
        "names": container(np.array(names_of(SAMPLE.labels))),
        "ids": container(np.arange(COUNT)),
        "area": container(np.full(COUNT, 192.0)),
    }
    before = copy.deepcopy(given)
    fillduck = FillDuck(donors=donors(), class_fields=["labels", "names"], fill={"ids": -1})
    result = compose(fillduck, A.HorizontalFlip(p=1), form=form, fields=list(given)[2:], strict=True)(**given)

    boxes = np.array(result["bboxes"]) @ np.linalg.inv(FORMATS[form])
    assert len(boxes) > COUNT
    seen = labels_seen(result["image"], boxes)
    assert list(result["labels"]) == seen
    assert list(result["names"]) == names_of(seen)
    assert list(result["ids"]) == [*range(COUNT), *[-1] * (len(boxes) - COUNT)]
    np.testing.assert_allclose(result["area"], (boxes[:, 2:] - boxes[:, :2]).prod(axis=1), rtol=1e-3)
    np.testing.assert_equal(given, before)


def test_labels_may_be_the_boxes_fifth_column():
    pipeline = compose(FillDuck(first_label=1, classes=[2]), fields=())
    result = pipeline(image=SAMPLE.image, bboxes=np.column_stack([SAMPLE.boxes, SAMPLE.labels + 1]))
    assert (result["bboxes"][:, 4] - 1).tolist() == labels_seen(result["image"], result["bboxes"][:, :4])
    assert set(result["bboxes"][COUNT:, 4]) == {2}


def test_string_labels_need_no_donors():
    result = run(compose(FillDuck()), labels=names_of(SAMPLE.labels))
    assert len(result["labels"]) > COUNT
    assert result["labels"] == names_of(labels_seen(result["image"], result["bboxes"]))


def test_a_class_that_the_image_lacks_keeps_its_whole_name():
    ants = scene(labels=(0,) * 6)
    pipeline = compose(FillDuck(donors=donors(), classes="grasshopper"))
    result = run(pipeline, ants, labels=np.array(["ant"] * 6))
    assert set(result["labels"][6:]) == {"grasshopper"}


@pytest.mark.parametrize("as_names", [False, True])
def test_empty_images_get_pastes_once_the_labels_type_is_known(as_names):
    pipeline = compose(FillDuck(donors=donors()), additional_targets={"road": "mask"})
    empty = {"image": scene(labels=()).image, "bboxes": [], "labels": [], "road": left_half()}
    convert = names_of if as_names else list
    assert pipeline(**empty)["labels"] == []
    run(pipeline, labels=convert(SAMPLE.labels.tolist()))
    result = pipeline(**empty)
    assert result["labels"]
    assert result["labels"] == convert(labels_seen(result["image"], result["bboxes"]))


@pytest.mark.parametrize("key", ["road", "mask"])
def test_the_road_follows_a_flip_and_is_not_painted(key):
    pipeline = compose(A.HorizontalFlip(p=1), FillDuck(road_key=key), additional_targets={"road": "mask"})
    result = run(pipeline, **{key: left_half()})
    assert len(result["bboxes"]) > COUNT
    assert (result["bboxes"][COUNT:, 2] > WIDTH / 2).all()
    np.testing.assert_array_equal(result[key], left_half()[:, ::-1])


def test_crowds_are_not_copied():
    result = run(compose(FillDuck(), fields=["labels", "iscrowd"]), iscrowd=(SAMPLE.labels != 1).astype(int))
    assert set(result["labels"][COUNT:]) == {1}
    assert not result["iscrowd"][COUNT:].any()


def test_p_is_the_share_of_images_that_get_pastes():
    pipeline = compose(FillDuck(p=0.3), additional_targets={"road": "mask"})
    assert 8 < sum(len(run(pipeline, road=left_half())["labels"]) > COUNT for _ in range(60)) < 30


def test_replay_repeats_the_pastes():
    with pytest.raises(InputError, match="saved without its donors"):
        A.from_dict(compose(FillDuck(donors=donors())).to_dict())
    first = run(A.ReplayCompose([FillDuck()], A.BboxParams("pascal_voc", ["labels"])))
    again = A.ReplayCompose.replay(
        first["replay"], image=SAMPLE.image, bboxes=SAMPLE.boxes, labels=SAMPLE.labels
    )
    assert len(again["labels"]) > COUNT
    np.testing.assert_array_equal(again["image"], first["image"])


def test_a_saved_pipeline_keeps_donors_given_as_a_path(tmp_path):
    write_demo(tmp_path / "demo", train=2, val=0)
    sample = rrdata.open_dataset(tmp_path / "demo")[0]
    pipeline, text = compose(FillDuck(donors=tmp_path / "demo", weights={0: 9}, density=1e-4)), io.StringIO()
    A.save(pipeline, text)
    loaded = A.load(io.StringIO(text.getvalue()))
    loaded.set_random_seed(0)
    expected = run(pipeline, sample)
    assert len(expected["labels"]) > len(sample.labels)
    np.testing.assert_equal(run(loaded, sample), expected)


@pytest.mark.parametrize(
    ("options", "fields", "data", "message"),
    [
        ({}, ["labels", "ids"], {"ids": np.arange(COUNT)}, "need a value for 'ids'"),
        ({"fill": {"ids": "new"}}, ["labels", "ids"], {"ids": np.arange(COUNT)}, "must be a number"),
        ({}, [], {}, "looks for each box's class"),
        ({}, ["labels"], {"road": left_half()}, "would not follow flips"),
        ({"road_key": "street"}, ["labels"], {}, "no such argument"),
        ({}, ["labels"], {"masks": [left_half()]}, "'masks' would no longer match"),
        ({}, ["labels"], {"image": SAMPLE.image / np.float32(255)}, "before any step that normalises"),
        ({"names": NAMES}, ["labels"], {"labels": ["ants"] * COUNT}, "did you mean ant"),
        ({"names": NAMES}, ["labels"], {"labels": SAMPLE.labels + 1}, "first_label="),
        ({"classes": ["ant"]}, ["labels"], {"labels": ["ant"] * COUNT}, "pass names="),
    ],
)
def test_mistakes_are_refused(options, fields, data, message):
    with pytest.raises(InputError, match=message):
        run(compose(FillDuck(**options), fields=fields), **data)


def test_it_needs_bbox_params():
    with pytest.raises(InputError, match="bbox_params"):
        A.Compose([FillDuck()])(image=SAMPLE.image)


def test_a_pixel_step_changes_only_the_pixels():
    pasted = rrdata.FillDuck()(SAMPLE, 0)
    result = rrdata.Compose([pixel_step([{"name": "InvertImg", "p": 1}])])(pasted, 0)
    np.testing.assert_array_equal(result.image, 255 - pasted.image)
    np.testing.assert_equal(result.objects, pasted.objects)
    assert result.roadmap is pasted.roadmap


def test_every_usable_pixel_transform_depends_on_the_generator_alone():
    small, refused = (
        rrdata.Sample(np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)),
        [],
    )
    for name, kind in vars(A).items():
        if not (inspect.isclass(kind) and issubclass(kind, A.ImageOnlyTransform)):
            continue
        try:
            step = pixel_step([{"name": name, "p": 1}])
        except InputError:
            refused.append(name)
            continue
        copied = pickle.loads(pickle.dumps(step))
        step(small, np.random.default_rng(2))
        first, second = (each(small, np.random.default_rng(1)).image for each in (step, copied))
        np.testing.assert_array_equal(first, second, err_msg=name)
    need_more = {"FDA", "HistogramMatching", "PixelDistributionAdaptation", "TextImage", "ImageOnlyTransform"}
    assert set(refused) == need_more | {"Normalize", "ToFloat", "FromFloat"}


def test_pixel_transforms_fire_independently_also_on_threads():
    step = PixelStep([A.InvertImg(p=0.5), A.Sequential([A.ToGray(p=0.5)], p=1)])

    def colour(seed):
        return step(rrdata.Sample(np.full((4, 4, 3), (200, 0, 0), np.uint8)), seed).image.tobytes()

    with ThreadPoolExecutor(4) as pool:
        colours = list(pool.map(colour, range(40)))
    assert colours == [colour(seed) for seed in range(40)]
    assert len(set(colours)) == 4


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"p": 0.3}, "needs a name"),
        ({"name": "RandomBrightnesContrast"}, "did you mean RandomBrightnessContrast"),
        ({"name": "Blur", "blur_limt": 3}, "did you mean blur_limit"),
        ({"name": "Blur", "p": 2}, "Blur: p: .* less than or equal to 1"),
        ({"name": "Blur", "blur_limit": "much"}, "Blur: blur_limit"),
        ({"name": "ToSepia", "p": -1}, "ToSepia: p"),
        ({"name": "HorizontalFlip"}, "not a pixel transform"),
        ({"name": "RandomCrop"}, "not a pixel transform"),
        ({"name": "Normalize", "p": 0.001}, "must return uint8 RGB"),
        ({"name": "ToGray", "num_output_channels": 1}, "must return uint8 RGB"),
        ({"name": "FDA"}, "cannot run on an RGB image alone"),
    ],
)
def test_bad_specs_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        pixel_step([spec])


def test_a_nested_geometric_transform_is_refused():
    with pytest.raises(InputError, match="Rotate is not a pixel transform"):
        PixelStep([A.OneOf([A.Blur(), A.Rotate()])])
