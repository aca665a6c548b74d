"""What every adapter promises about processes and randomness."""

import multiprocessing
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch

import rrdata
from rrdata.adapters import torchvision, transformers
from rrdata.adapters.draws import Draws
from rrdata.adapters.ultralytics import TrainingSamples, add_fillduck, use_recipe
from tests.rrdata.adapters import scenes

ADAPTERS = ["albumentations", "torchvision", "torchvision dataset", "transformers", "ultralytics", "recipe"]
needs_fork = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")


def build(name, request):
    """A picklable call that pastes in one image, with every seed fixed."""
    torch.manual_seed(0)
    sample, donors = scenes.scene(), scenes.donors()
    if name == "albumentations":
        library = pytest.importorskip("albumentations")
        from rrdata.adapters.albumentations import FillDuck

        pipeline = library.Compose(
            [FillDuck(donors=donors)], library.BboxParams("pascal_voc", ["labels"]), seed=0
        )
        return partial(pipeline, image=sample.image, bboxes=sample.boxes, labels=sample.labels)
    if name == "torchvision":
        return partial(torchvision.FillDuck(donors=donors), *torchvision.DetectionDataset([sample])[0])
    if name == "torchvision dataset":
        return partial(torchvision.DetectionDataset([sample], rrdata.FillDuck(donors=donors)).__getitem__, 0)
    if name == "transformers":
        return partial(transformers.FillDuck(donors=donors), *transformers.to_coco(sample))
    dataset = request.getfixturevalue("yolo_dataset")()
    if name == "recipe":
        use_recipe(dataset)
        return partial(dataset.get_image_and_label, 0)
    return partial(add_fillduck(dataset, donors=TrainingSamples(dataset)).get_image_and_label, 0)


def picture(result):
    image = result[0] if isinstance(result, tuple | list) else result.get("image", result.get("img"))
    return np.asarray(image).tobytes()


@needs_fork
@pytest.mark.parametrize("name", ADAPTERS)
def test_draws_differ_across_workers_epochs_and_ranks_and_follow_the_seed(name, request, monkeypatch):
    def two_epochs(rank):
        monkeypatch.setenv("RANK", str(rank))
        call = build(name, request)
        in_workers = [result for _ in range(2) for result in scenes.from_workers(call, "fork")]
        return [picture(result) for result in (*in_workers, call(), call())]

    first = two_epochs(rank=0)
    assert len({*first, *two_epochs(rank=1)}) == 12
    assert two_epochs(rank=0) == first


@needs_fork
@pytest.mark.parametrize("name", ADAPTERS)
def test_a_spawned_worker_pastes_as_a_forked_one(name, request):
    spawned, forked = (scenes.from_workers(build(name, request), how, workers=1) for how in ("spawn", "fork"))
    assert picture(spawned[0]) != picture(spawned[1])
    assert list(map(picture, spawned)) == list(map(picture, forked))


def test_a_spawned_worker_inherits_the_rank_of_the_process_group(monkeypatch):
    monkeypatch.delenv("RANK", raising=False)
    with monkeypatch.context() as group:
        group.setattr(torch.distributed, "is_initialized", lambda: True)
        group.setattr(torch.distributed, "get_rank", lambda: 3)
        group.setattr(torch.distributed, "get_world_size", lambda: 4)
        expected, sent = Draws().generator(0).random(), pickle.dumps(Draws())
    assert pickle.loads(sent).generator(0).random() == expected != Draws().generator(0).random()


def test_plain_arrays_paste_with_no_road_map_and_no_dataset():
    scene = scenes.scene()
    result = rrdata.FillDuck()(rrdata.Sample(image=scene.image, boxes=scene.boxes, labels=scene.labels), 0)
    assert result.pasted.any()
    assert result.labels.tolist() == scenes.labels_seen(result.image, result.boxes)


def test_importing_rrdata_or_a_converting_adapter_imports_no_framework():
    code = (
        "import sys, rrdata, rrdata.adapters.transformers, rrdata.adapters.ultralytics; rrdata.FillDuck; "
        "print(*{'albumentations', 'torch', 'torchvision', 'transformers', 'ultralytics'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("adapter", [torchvision, transformers])
def test_a_dataset_draws_other_photos_only_from_its_donors(adapter, demo):
    def photos_in_first_item(recipe):
        bound = adapter.DetectionDataset(demo, recipe).recipe
        samples = [bound(demo[0], seed) for seed in range(8)]
        return {
            name for s in samples for (name, _), pasted in zip(s.origins, s.pasted, strict=True) if not pasted
        }

    assert photos_in_first_item(rrdata.train_recipe(donors=demo)) == set(demo.names)
    assert photos_in_first_item(rrdata.train_recipe(donors=demo[:3])) == {demo.names[0]}
    assert photos_in_first_item(rrdata.train_recipe(donors=demo).drawing_from(demo[:2])) == set(
        demo.names[:2]
    )


def test_an_excluded_object_is_not_copied_from_an_image_with_no_name(demo):
    everything = [origin for sample in demo for origin in sample.origins]
    image, target = transformers.to_coco(demo[0])
    assert transformers.FillDuck(donors=demo, exclude=everything)(image, target)[1] == target
