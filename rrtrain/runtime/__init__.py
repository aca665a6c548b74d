"""Hardware, ranks, launching and signals."""

from rrtrain.runtime import hardware, signals
from rrtrain.runtime.hardware import is_out_of_memory
from rrtrain.runtime.launching import is_leader, launch, world_size
from rrtrain.runtime.ranks import Ranks

__all__ = ["Ranks", "hardware", "is_leader", "is_out_of_memory", "launch", "signals", "world_size"]
