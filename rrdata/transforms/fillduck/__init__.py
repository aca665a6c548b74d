"""FillDuck: copying small, rare objects to free places on the road."""
