"""Training: planning a run, and the loop that each rank follows."""

from rrtrain.training.start import start_run

__all__ = ["start_run"]
