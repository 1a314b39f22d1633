"""Streaming and pairing between two devices."""
