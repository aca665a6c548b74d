"""A faster copy of a network for inference, with batch normalisation folded into the convolutions."""

import copy
from itertools import chain, pairwise
from typing import TypeVar

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

Network = TypeVar("Network", bound=nn.Module)

# In these, each convolution feeds only the child after it. The last three are timm's, for its ResNets.
_CHAINS = {
    "torch.nn.modules.container.Sequential",
    "timm.models._features.FeatureListNet",
    "timm.models.resnet.BasicBlock",
    "timm.models.resnet.Bottleneck",
}


def folded(network: Network) -> Network:
    """A copy that gives the same outputs as `network`, which must be in eval mode and is left as it is."""
    shared = {id(tensor): tensor for tensor in chain(network.parameters(), network.buffers())}
    network = copy.deepcopy(network, shared)
    for parent in list(network.modules()):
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
