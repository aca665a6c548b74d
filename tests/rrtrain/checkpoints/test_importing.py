import os
import runpy

import numpy as np
import pytest
import torch
from torch.nn import functional

import rrdata
import rrtrain
from rrdata import InputError
from rrdata.sample import VISDRONE_CLASSES
from rrtrain.checkpoints.importing import initialise, open_checkpoint, translate
from rrtrain.config.resolving import resolve
from rrtrain.model.rrnet import RRNet
from tests.rrtrain.runs import records, train
from tests.support import invoke, invoke_json


@pytest.fixture(scope="module")
def original(shared, tmp_path_factory):
    """The reference input, and a checkpoint as the original RRNet saves it."""
    reference = runpy.run_path(str(shared / "vectors/weights.py"))
    path = tmp_path_factory.mktemp("original") / "ckp.pth"
    weights = {f"module.{key}": torch.from_numpy(value) for key, value in reference["state_dict"]().items()}
    torch.save(weights, path, _use_new_zipfile_serialization=False)
    yield torch.from_numpy(reference["image"]()), path
    path.unlink()


@pytest.mark.slow
@torch.no_grad()
def test_the_paper_model_reproduces_the_original(shared, original):
    image, path = original
    model, expected = open_checkpoint(path).model().eval(), np.load(shared / "vectors/forward.npz")
    assert sum(parameter.numel() for parameter in model.parameters()) == 191_335_840
    for stack, maps in enumerate(model.dense(image)):
        offsets = model.offsets[stack](maps.features, torch.arange(36 * 50)[None])[0].T.view(2, 36, 50)
        for ours, name in ((maps.logits[0], "heatmap"), (maps.sizes[0], "size"), (offsets, "offset")):
            np.testing.assert_allclose(ours, expected[name][stack], atol=1e-3, rtol=0)
    proposals = model.propose(maps, maps.logits, 100)
    found = [
        field[proposals.valid].numpy()
        for field in (*proposals[:3], model.refine(maps.features, proposals.boxes).deltas)
    ]
    assert len(found[0]) == 68
    order = (
        np.abs(found[0][:, None] - expected["proposals"]).sum(2) + (found[2][:, None] != expected["labels"])
    ).argmin(0)
    for ours, name in zip(found, ("proposals", "scores", "labels", "deltas"), strict=True):
        np.testing.assert_allclose(ours[order], expected[name], atol=1e-3, rtol=0)


@pytest.mark.slow
def test_an_original_checkpoint_evaluates_and_trains_on_real_data(shared, original, demo_root, tmp_path):
    assert invoke_json("rrtrain", "eval", original[1], demo_root, "--scales", 0.2)["protocol"] == "visdrone"
    settings = ["--set", "recipe.crop=256", "--set", "train.device_share=2", "--set", "run.log_every=1"]
    data = shared / "visdrone/VisDrone2019-DET-train"
    result = invoke(
        "rrtrain",
        "run",
        data,
        "--preset",
        "paper",
        "--steps",
        2,
        "--init",
        original[1],
        "--out",
        tmp_path,
        *settings,
    )
    total = len((shared / "vectors/rrnet-keys.txt").read_text().splitlines())
    assert f"loaded {total} of the model's {total} tensors" in result.output
    assert [np.isfinite(record["loss"]) for record in records(tmp_path, "train")] == [True, True]
    (tmp_path / "last.pt").unlink()


@pytest.mark.slow
def test_all_of_centernets_backbone_is_loaded(shared, tmp_path):
    shapes = dict(map(str.split, (shared / "vectors/centernet-keys.txt").read_text().splitlines()))
    weights = {
        f"module.{key}": torch.tensor(7.0).expand(
            [] if shape == "scalar" else list(map(int, shape.split("x")))
        )
        for key, shape in shapes.items()
    }
    torch.save({"epoch": 50, "state_dict": weights}, tmp_path / "ctdet.pth")
    config = resolve({}, "paper")
    model = RRNet(10, config.model, config.proposals)
    initialise(model, VISDRONE_CLASSES, tmp_path / "ctdet.pth", "hourglass104")
    differing = [key for key, tensor in model.dense.backbone.state_dict().items() if (tensor != 7).any()]
    assert differing == ["stem.0.weight", "stem.1.running_mean"]
    with pytest.raises(InputError, match="--init"):
        rrtrain.load(tmp_path / "ctdet.pth")


def test_centernets_colour_order_and_statistics_are_folded_in():
    kernel, mean, images = (
        torch.randn(4, 3, 7, 7),
        torch.randn(4),
        torch.randint(256, (1, 3, 9, 9), dtype=torch.uint8),
    )
    theirs = rrdata.Normalize((0.408, 0.447, 0.470), (0.289, 0.274, 0.278))(images.flip(1))
    folded = translate({"pre.0.conv.weight": kernel, "pre.0.bn.running_mean": mean})
    ours = functional.conv2d(
        rrdata.Normalize()(images),
        folded["dense.backbone.stem.0.weight"],
        -folded["dense.backbone.stem.1.running_mean"],
    )
    assert torch.allclose(ours, functional.conv2d(theirs, kernel, -mean), atol=1e-3)


def test_our_own_weights_carry_over_by_class_name(trained):
    checkpoint = open_checkpoint(trained)
    model = RRNet(2, checkpoint.config.model, checkpoint.config.proposals)
    assert initialise(model, ("cow", "car"), trained, "test_resnet").startswith(
        f"loaded {len(checkpoint.weights)} of"
    )
    assert model.dense.heads[0].heatmap.bias.tolist() == [
        -4,
        checkpoint.weights["dense.heads.0.heatmap.bias"][3].item(),
    ]
    with pytest.raises(InputError, match="another backbone"):
        initialise(model, VISDRONE_CLASSES, trained, "resnet18")


def test_files_that_match_nothing_or_would_run_code_are_refused(demo_root, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"fc.weight": torch.zeros(3, 3)}, tmp_path / "other.pt")
    torch.save({"weights": MakesAFolder()}, tmp_path / "code.pt")
    torch.save({"format": "rrtrain-checkpoint", "version": 99}, tmp_path / "future.pt")
    (tmp_path / "cut.pt").write_bytes((tmp_path / "other.pt").read_bytes()[:500])
    (tmp_path / "text.pt").write_text("hello")
    assert (
        "none of its tensors"
        in train(demo_root, tmp_path / "run", 1, f"--init={tmp_path / 'other.pt'}", status=1).output
    )
    for name, message in {"code": "run code", "cut": "damaged", "text": "damaged", "future": "newer"}.items():
        assert message in invoke("rrtrain", "eval", tmp_path / f"{name}.pt", demo_root, status=1).output
    assert not (tmp_path / "ran").exists()
