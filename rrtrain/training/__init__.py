"""Training: planning a run, and the loop that each rank follows."""
