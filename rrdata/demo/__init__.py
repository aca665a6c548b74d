"""A generated dataset, for trying everything with no download."""
