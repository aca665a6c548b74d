"""This process's place among those that train together, found without importing torch."""

import os
import sys


def rank_and_world_size(default_rank: int = 0) -> tuple[int, int]:
    """The process group's, or else those in torchrun's variables, or else `default_rank` and 1."""
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        return group.get_rank(), group.get_world_size()
    return int(os.environ.get("RANK", default_rank)), int(os.environ.get("WORLD_SIZE", 1))
