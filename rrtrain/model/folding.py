"""A faster copy of a network for inference: batch norms folded into convolutions, and quicker pooling."""

import copy
from itertools import chain, pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

# In these, each convolution feeds only the child after it. The last three are timm's, for its ResNets.
_CHAINS = {
    "torch.nn.modules.container.Sequential",
    "timm.models._features.FeatureListNet",
    "timm.models.resnet.BasicBlock",
    "timm.models.resnet.Bottleneck",
}


class _HalvingMaxPool(nn.MaxPool2d):
    """3x3 with stride 2, as maxima of shifted rows and columns. torch's CPU kernel also finds indices."""

    def forward(self, input: Tensor) -> Tensor:
        x = input
        if (
            not x.is_cpu
            or x.requires_grad
            or torch.compiler.is_compiling()
            or x.shape[2] % 2
            or x.shape[3] % 2
        ):
            return super().forward(x)
        for axis in (2, 3):
            even, odd = (x.transpose(2, axis)[:, :, first::2] for first in (0, 1))
            x = torch.maximum(even, odd)
            torch.maximum(x[:, :, 1:], odd[:, :, :-1], out=x[:, :, 1:])
            x = x.transpose(2, axis)
        return x


def folded[Network: nn.Module](network: Network) -> Network:
    """A copy that gives the same outputs as `network`, which must be in eval mode and is left as it is."""
    shared = {id(tensor): tensor for tensor in chain(network.parameters(), network.buffers())}
    network = copy.deepcopy(network, shared)
    for parent in list(network.modules()):
        if type(parent) is nn.MaxPool2d and parent.extra_repr() == nn.MaxPool2d(3, 2, 1).extra_repr():
            parent.__class__ = _HalvingMaxPool  # in place, so that timm's hooks stay
        if f"{type(parent).__module__}.{type(parent).__name__}" in _CHAINS:
            for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
                if conv_name in getattr(
                    parent, "return_layers", ()
                ):  # timm also takes its output as a feature
                    continue
                owner = parent
                if type(conv) is nn.Sequential and len(conv):  # a deep stem, which ends in a convolution
                    owner, (conv_name, conv) = conv, list(conv.named_children())[-1]
                # Subclasses add steps of their own, and a hook may be how timm takes a feature.
                is_plain = not (conv._forward_hooks or norm._forward_hooks)
                if is_plain and type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                    setattr(owner, conv_name, fuse_conv_bn_eval(conv, norm))
                    setattr(parent, norm_name, nn.Identity())
    return network
