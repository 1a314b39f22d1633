"""The recipe for the encoder and the voice model."""
