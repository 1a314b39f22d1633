"""The recipe that builds the models in `voiceveil/assets`. See docs/training.md."""
