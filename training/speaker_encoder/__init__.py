"""The recipe for the speaker encoder."""
