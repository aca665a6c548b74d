"""Road maps: where objects may stand."""
