"""Measures voiceveil beside its baselines. See docs/measurements.md."""
