"""What a detector is trained to output for a sample."""
