"""Choices that depend on the hardware, with a mock of torch.cuda."""

from contextlib import contextmanager
from unittest import mock

import pytest
import torch

import rrdata
from rrdata import InputError
from rrtrain.runtime import hardware, world_size
from tests.rrtrain.runs import train
from tests.support import painted

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")


def gpus(count, card=(8, 0), built_for="sm_80", available=True):
    return mock.patch.multiple(
        torch.cuda,
        device_count=lambda: count,
        is_available=lambda: available,
        get_arch_list=lambda: built_for.split() if available else [],
        get_device_capability=lambda _: card,
        get_device_name=lambda _: "Mock GPU",
    )


@pytest.mark.parametrize(
    ("card", "expected"),
    [((6, 1), "fp32"), ((7, 0), "fp16"), ((7, 5), "fp16"), ((8, 0), "bf16"), ((12, 0), "bf16")],
)
def test_a_gpus_precision_follows_its_generation_unless_one_is_set(card, expected):
    with gpus(1, card):
        assert hardware.choose_precision("auto", CUDA) == expected
        assert hardware.choose_precision("fp16", CUDA) == "fp16"


@pytest.mark.parametrize(("native", "expected"), [(True, "bf16"), (False, "fp32")])
def test_a_cpu_takes_bf16_only_with_the_instructions(monkeypatch, native, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native}, raising=False)
    assert hardware.choose_precision("auto", CPU) == expected
    assert hardware.choose_precision("auto", torch.device("mps")) == "fp32"


def test_a_driver_that_is_too_old_is_refused_before_anything_is_written(demo_root, tmp_path, monkeypatch):
    monkeypatch.setattr("rrtrain.training.start.launch", lambda *_: pytest.fail("ranks were started"))
    with gpus(8, available=False):
        output = train(demo_root, tmp_path / "run", 1, status=1).output
    assert "driver is too old" in output
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("card", "built_for"),
    [((6, 1), "sm_75 sm_80 compute_80"), ((12, 0), "sm_80 sm_90 sm_100"), ((7, 0), "sm_75")],
)
def test_a_card_that_torch_has_no_code_for_is_refused(card, built_for):
    with gpus(1, card, built_for), pytest.raises(InputError, match="no code for the Mock GPU"):
        world_size(None, "auto")


@pytest.mark.parametrize(
    ("card", "built_for"),
    [
        ((8, 9), "sm_80 sm_86"),
        ((12, 0), "sm_90 compute_90"),
        ((9, 0), "sm_90a"),
        ((10, 3), "sm_100"),
        ((9, 4), "gfx942"),
    ],
)
def test_a_card_that_runs_an_earlier_ones_code_is_taken(card, built_for):
    with gpus(2, card, built_for):
        assert world_size(None, "auto") == 2


def test_a_batch_is_copied_on_a_side_stream_then_waited_for_and_kept_until_the_step_ends(monkeypatch):
    events, current = [], ["computing"]

    class Stream:
        def __init__(self, name):
            self.name = name

        def wait_stream(self, other):
            events.append(f"{self.name} waits for {other.name}")

    @contextmanager
    def on(stream):
        current.append(stream.name)
        yield
        current.pop()

    def copy(tensor, device, non_blocking):
        events.append(f"copy to {device} on {current[-1]}, blocking: {not non_blocking}")
        return tensor.clone()

    batches = [rrdata.collate([painted([[1, 1, 9, 9]], [label])]) for label in (0, 1)]
    monkeypatch.setattr(torch.cuda, "Stream", lambda _: Stream("copying"))
    monkeypatch.setattr(torch.cuda, "stream", on)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: Stream(current[-1]))
    monkeypatch.setattr(torch.Tensor, "to", copy)
    monkeypatch.setattr(
        torch.Tensor, "record_stream", lambda own, stream: events.append((id(own), stream.name))
    )
    for label, moved in zip((0, 1), hardware.prefetched(iter(batches), CUDA), strict=True):
        tensors = [value for value in vars(moved).values() if isinstance(value, torch.Tensor)]
        assert events == [
            *["copy to cuda:0 on copying, blocking: False"] * len(tensors),
            "computing waits for copying",
            *[(id(tensor), "computing") for tensor in tensors],
        ]
        assert (moved.labels.item(), current) == (label, ["computing"])
        events.clear()
