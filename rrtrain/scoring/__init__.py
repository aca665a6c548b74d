"""Scoring detections. Nothing here imports torch."""
