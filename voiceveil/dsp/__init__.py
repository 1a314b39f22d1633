"""Streaming signal processing. Uses nothing else of the project."""
