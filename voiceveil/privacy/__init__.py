"""The mechanisms that protect voiceprints and statistics."""
