"""The step on tensors that only claim to be on a GPU. That finds device mistakes, and waits for the GPU."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._python_dispatch import TorchDispatchMode

from rrtrain.model import rrnet_losses
from rrtrain.runtime import Ranks
from rrtrain.training.learner import Learner
from tests.rrtrain.training.test_learner import make_batch, make_learner

pytestmark = [
    pytest.mark.usefixtures("_fake_cuda_works"),
    pytest.mark.filterwarnings(
        "ignore:Accessing the data pointer", "ignore:`create_unbacked", "error:.*Disabling autocast"
    ),
]


class Waits(TorchDispatchMode):
    """Notes each operation for which the host would wait: a blocking copy, or a result of unknown size."""

    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **(options or {}))
        tensors = [each for each in (*arguments, result) if isinstance(each, torch.Tensor)]
        devices = {each.device.type for each in tensors}
        blocks = len(devices) > 1 and not (options or {}).get("non_blocking")
        copies = blocks and operation.overloadpacket in (torch.ops.aten._to_copy, torch.ops.aten.copy_)
        sizes = result.shape if isinstance(result, torch.Tensor) else [result]
        unknown = any(isinstance(size, torch.SymInt | torch.SymFloat | torch.SymBool) for size in sizes)
        if "cuda" in devices and (copies or unknown):
            self.names.append(operation.name())
        return result


def move(model, device, memory_format):
    """`Module.to` swaps tensors in place, which fake ones do not allow."""
    for module in model.modules():
        for name, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
            moved = tensor.detach().to(device, memory_format=memory_format if tensor.ndim == 4 else None)
            setattr(module, name, torch.nn.Parameter(moved) if tensor.requires_grad else moved)
    return model


def waits_in_a_step(monkeypatch, *settings, mistake=lambda losses: losses):
    # Built for real: copying a model that was built of fake tensors corrupts torch's memory.
    real, batch = make_learner("run.compile=false", *settings), make_batch()

    def backward(_):  # autograd needs the real device
        for parameter in real.model.parameters():
            parameter.grad = torch.zeros_like(parameter)

    monkeypatch.setattr(torch.Tensor, "backward", backward)
    monkeypatch.setattr(torch.nn.Module, "to", move)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (8, 0))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_: True)
    monkeypatch.setattr("torch.cuda.amp.common.amp_definitely_not_available", lambda: False)
    monkeypatch.setattr("rrtrain.training.learner.rrnet_losses", lambda *given: mistake(rrnet_losses(*given)))
    mode = FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv(), static_shapes=True)
    with mode, torch.no_grad():
        learner = Learner(real.model, real.config, real.batching, real.steps, Ranks(torch.device("cuda:0")))
        batch = batch.map(lambda tensor: mode.from_tensor(tensor).to("cuda:0"))
        with Waits() as waits:
            assert learner.step(0, iter([batch])).measures.device.type == "cuda"
    return waits.names


@pytest.mark.parametrize(
    "settings", [[], ["run.precision=fp32", "train.optimizer=adamw", "train.mask_unlabelled=true"]]
)
def test_the_step_stays_on_the_gpu_and_waits_only_for_nms(monkeypatch, settings):
    assert waits_in_a_step(monkeypatch, *settings) == ["torchvision::nms"]


def test_a_tensor_left_on_the_cpu_would_be_noticed(monkeypatch):
    with pytest.raises(RuntimeError, match=r"cuda:0.*cpu"):
        waits_in_a_step(monkeypatch, mistake=lambda losses: losses * torch.ones(4))


def test_reading_a_value_and_a_blocking_copy_would_be_noticed(monkeypatch):
    waits = waits_in_a_step(monkeypatch, mistake=lambda losses: [losses[0].item(), losses.cpu(), losses][-1])
    assert waits[1:] == ["aten::_local_scalar_dense", "aten::_to_copy"]
