"""The recipe for the room model."""
