"""RRNet: a dense first stage, proposals, and re-regression."""
