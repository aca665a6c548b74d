"""Our checkpoint format, and the original RRNet's and CenterNet's."""

from rrtrain.checkpoints.checkpoint import (
    BEST,
    LAST,
    Checkpoint,
    Weights,
    find_checkpoint,
    from_content,
    read_tensors,
)
from rrtrain.checkpoints.importing import initialise, open_checkpoint

__all__ = [
    "BEST",
    "LAST",
    "Checkpoint",
    "Weights",
    "find_checkpoint",
    "from_content",
    "initialise",
    "open_checkpoint",
    "read_tensors",
]
