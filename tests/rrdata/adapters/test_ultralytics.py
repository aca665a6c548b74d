import numpy as np
import pytest
import torch
from PIL import Image

import rrdata
from rrdata import InputError
from rrdata.adapters.ultralytics import TrainingSamples, add_fillduck, map_classes, use_recipe
from rrdata.imaging.photo import Photo
from tests.rrdata.adapters.scenes import NAMES, donors, labels_seen, left_half

COUNT = 9


def hooked(dataset):
    torch.manual_seed(0)
    return add_fillduck(dataset, donors=TrainingSamples(dataset))


def corners(normalised, size):
    centres, sizes = np.hsplit(np.asarray(normalised) * (tuple(size) * 2), 2)
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


@pytest.mark.parametrize(("kind", "zoom", "imgsz"), [("yolo", 1, 320), ("rtdetr", 1, 320), ("yolo", 8, 640)])
def test_pastes_have_the_right_class_place_and_shape(yolo_dataset, kind, zoom, imgsz):
    dataset = yolo_dataset(kind, zoom, train=2, imgsz=imgsz)
    plain = dataset.get_image_and_label(0)
    cached = plain["img"].copy()
    item = hooked(dataset).get_image_and_label(0)

    assert item.keys() == plain.keys()
    assert item["cls"].dtype == plain["cls"].dtype
    boxes = corners(item["instances"].bboxes, item["img"].shape[1::-1])
    assert len(boxes) > COUNT
    assert item["cls"].ravel().tolist() == labels_seen(item["img"][..., ::-1], boxes)
    # Pastes are stretched as much as the real objects, which all have one shape.
    shapes = (boxes[:, 2] - boxes[:, 0]) / (boxes[:, 3] - boxes[:, 1])
    np.testing.assert_allclose(shapes, shapes[0], rtol=0.01)

    np.testing.assert_array_equal(dataset.ims[0], cached)
    assert len(dataset.labels[0]["cls"]) == COUNT
    changed = (item["img"] != cached).any(axis=2)
    for left, top, right, bottom in (boxes[COUNT:] + np.array([-5, -5, 6, 6])).clip(0).astype(int):
        changed[top:bottom, left:right] = False
    assert not changed.any()


def test_donors_that_are_tiny_at_640_are_still_pasted(yolo_dataset):
    dataset = yolo_dataset(imgsz=160)  # objects of 4 by 5 pixels, as on a 4K photo at 640
    assert len(add_fillduck(dataset).get_image_and_label(0)["cls"]) > COUNT


def test_a_photo_is_not_decoded_again_once_its_road_is_cached(yolo_dataset, monkeypatch):
    dataset = hooked(yolo_dataset())
    dataset.get_image_and_label(0)
    monkeypatch.setattr(Photo, "_read", lambda *_: pytest.fail("decoded"))
    assert len(dataset.get_image_and_label(0)["cls"]) > COUNT


def test_the_hook_outlasts_close_mosaic(yolo_dataset):
    from ultralytics.cfg import get_cfg

    dataset = hooked(yolo_dataset(cache="ram"))
    dataset.close_mosaic(get_cfg(overrides={"scale": 0.0, "translate": 0.0}))
    batch = dataset.collate_fn([dataset[0], dataset[1]])
    assert len(batch["cls"]) == len(batch["bboxes"]) == len(batch["batch_idx"]) > 2 * COUNT


def test_donors_are_exactly_what_is_trained_on(yolo_dataset):
    dataset = yolo_dataset(fraction=0.5, classes=[0, 2])
    samples = TrainingSamples(dataset)
    assert [sample.name for sample in samples] == ["0", "1"]
    assert samples.classes == NAMES
    assert samples[0].labels.tolist() == labels_seen(samples[0].image, samples[0].boxes) == [0, 2] * 3
    assert set(hooked(dataset).get_image_and_label(0)["cls"][6:].ravel()) == {0, 2}


def test_a_single_class_stays_single(yolo_dataset):
    classes = hooked(yolo_dataset(single_cls=True)).get_image_and_label(0)["cls"]
    assert len(classes) > COUNT
    assert not classes.any()


def test_donors_may_be_the_data_yaml(yolo_dataset, tmp_path):
    dataset = yolo_dataset()
    opened = rrdata.open_dataset(tmp_path / "data.yaml")
    assert [str(opened.image_path(index)) for index in range(len(opened))] == dataset.im_files
    assert len(add_fillduck(dataset, donors=tmp_path / "data.yaml").get_image_and_label(0)["cls"]) > COUNT


def test_mistakes_are_refused(yolo_dataset):
    with pytest.raises(InputError, match="validation dataset"):
        add_fillduck(yolo_dataset(augment=False))
    with pytest.raises(InputError, match="hooked already"):
        add_fillduck(add_fillduck(yolo_dataset()))
    with pytest.raises(InputError, match="the donors' classes"):
        add_fillduck(yolo_dataset(single_cls=True), donors=donors())
    with pytest.raises(InputError, match="not list"):
        add_fillduck([])


def test_polygon_labels_are_refused(yolo_dataset, yolo_folder):
    labels = yolo_folder(train=1).parent / "labels" / "train" / "0.txt"
    labels.write_text("0 0.1 0.1 0.2 0.1 0.2 0.2\n")
    with pytest.raises(InputError, match="polygons"):
        add_fillduck(yolo_dataset())


def test_a_real_epoch_sees_right_classes_and_unchanged_validation(ultralytics, yolo_folder, monkeypatch):
    from fillduck_trainer import FillDuckRTDETRTrainer, FillDuckTrainer
    from ultralytics.models.rtdetr.val import RTDETRDataset
    from ultralytics.models.yolo.detect import DetectionTrainer

    batches, preprocess = [], FillDuckTrainer.preprocess_batch
    monkeypatch.setattr(
        FillDuckTrainer,
        "preprocess_batch",
        lambda self, batch: batches.append(dict(batch)) or preprocess(self, batch),
    )
    plain_colours = {"hsv_h": 0, "hsv_s": 0, "hsv_v": 0, "augmentations": []}
    whole_images = {"mosaic": 0, "scale": 0, "translate": 0}
    settings = {"data": yolo_folder(), "imgsz": 256, "batch": 2, "device": "cpu", "plots": False}
    model = ultralytics.YOLO("yolo11n.yaml")
    # Deterministic mode would stay on for every later test.
    model.train(
        trainer=FillDuckTrainer, epochs=1, deterministic=False, **settings, **plain_colours, **whole_images
    )

    assert len(batches) == 2
    for batch in batches:
        for index, image in enumerate(batch["img"]):
            rows = batch["batch_idx"] == index
            boxes = corners(batch["bboxes"][rows], (256, 256))
            assert len(boxes) > COUNT
            assert batch["cls"][rows].ravel().tolist() == labels_seen(image.permute(1, 2, 0), boxes)

    trainer = model.trainer
    ours, theirs = (
        trainer.test_loader.dataset,
        DetectionTrainer.build_dataset(trainer, trainer.data["val"], "val", 4),
    )
    for key in ("img", "cls", "bboxes"):
        assert all(torch.equal(ours[index][key], theirs[index][key]) for index in range(len(theirs)))

    rtdetr = FillDuckRTDETRTrainer(overrides=settings | {"model": "rtdetr-l.yaml", "deterministic": False})
    dataset = rtdetr.build_dataset(rtdetr.data["train"], "train", 2)
    assert isinstance(dataset, RTDETRDataset)
    assert len(dataset.get_image_and_label(0)["cls"]) > COUNT


def test_the_recipe_replaces_the_augmentation_until_mosaics_close(yolo_dataset, capsys):
    dataset = yolo_dataset(imgsz=128)
    assert (
        use_recipe(dataset, mosaic=1, balanced=1, density=0.00007) == 896
    )  # 480 pixels, with objects of 14 brought to 26
    assert "FillDuck pastes about" in capsys.readouterr().err
    torch.manual_seed(0)

    def counts():
        items = [dataset[index % 4] for index in range(12)]
        for item in items:
            assert item["img"].shape == (3, 128, 128)
            seen = labels_seen(item["img"].permute(1, 2, 0), corners(item["bboxes"], (128, 128)))
            assert item["cls"].ravel().tolist() == seen
        return [len(item["cls"]) for item in items]

    assert min(counts()) >= 4
    dataset.close_mosaic(hyp=None)
    assert min(counts()) < 4


def test_the_recipe_takes_road_maps_and_a_class_map(yolo_dataset, tmp_path):
    dataset, validation = yolo_dataset(imgsz=512), yolo_dataset(augment=False)
    (maps := tmp_path / "maps/train/roadmap").mkdir(parents=True)
    for number in range(4):
        Image.fromarray(255 * left_half()).save(maps / f"{number}.png")
    class_map = {"ant": "grasshopper", "blue-beetle": "ignore"}
    samples = TrainingSamples(dataset, class_map, tmp_path / "maps")
    assert (samples[0].labels.tolist(), len(samples[0].ignored)) == ([0] * 6, 3)
    assert np.array_equal(samples[0].road, left_half())

    use_recipe(dataset, class_map=class_map, roadmaps=tmp_path / "maps")
    map_classes(validation, class_map)
    assert set(dataset[0]["cls"].ravel().tolist()) == {2}
    assert validation[0]["cls"].ravel().tolist() == [2] * 6


def test_the_recipe_trainer_validates_and_predicts_at_the_working_scale(ultralytics, yolo_folder):
    from recipe_trainer import RecipeTrainer

    model = ultralytics.YOLO("yolo11n.yaml")
    settings = {"imgsz": 128, "batch": 2, "device": "cpu", "plots": False, "deterministic": False}
    model.train(trainer=RecipeTrainer, data=yolo_folder(), epochs=2, close_mosaic=1, **settings)
    trainer = model.trainer
    assert trainer.train_loader.dataset[0]["img"].shape == (3, 128, 128)
    assert trainer.test_loader.dataset.imgsz == trainer.validator.args.imgsz == 896
    assert ultralytics.YOLO(trainer.best).overrides["imgsz"] == 896


def test_origins_count_the_files_rows_although_ultralytics_sorts_and_filters_them(yolo_dataset, yolo_folder):
    labels = yolo_folder(train=1).parent / "labels/train/0.txt"
    labels.write_text(labels.read_text() * 2)
    sample, own = TrainingSamples(yolo_dataset(classes=[0, 2]))[0], rrdata.open_dataset(labels.parents[2])[0]
    assert len(sample.boxes) == 6
    np.testing.assert_allclose(own.boxes[[row for _, row in sample.origins]], sample.boxes, atol=0.01)


@pytest.mark.parametrize(("cache", "plans"), [(False, 8), ("ram", 32)])
def test_a_mosaics_tiles_keep_the_pastes_that_they_were_loaded_with(yolo_dataset, monkeypatch, cache, plans):
    dataset, planned, plan = hooked(yolo_dataset(cache=cache)), [], rrdata.FillDuck.plan
    monkeypatch.setattr(rrdata.FillDuck, "plan", lambda *given: planned.append(1) or plan(*given))
    for index in range(8):
        dataset[index % 4]
    assert len(planned) == plans
    mosaic = dataset.transforms[0][0]
    for item in map(mosaic.dataset.get_image_and_label, range(3)):
        boxes = corners(item["instances"].bboxes, item["img"].shape[1::-1])
        assert len(boxes) > COUNT
        assert item["cls"].ravel().tolist() == labels_seen(item["img"][..., ::-1], boxes)


def test_samples_follow_labels_that_change_in_memory(yolo_dataset, monkeypatch):
    monkeypatch.setattr("rrdata.utils.cache._CLOCK_TICK_NS", 0)
    dataset = yolo_dataset()
    samples = TrainingSamples(dataset)
    assert len(samples[0].boxes) == COUNT
    dataset.update_labels([0])
    assert samples[0].labels.tolist() == [0] * 3
