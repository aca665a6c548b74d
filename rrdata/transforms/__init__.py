"""Steps that take a Sample and a random generator and return a new Sample."""
