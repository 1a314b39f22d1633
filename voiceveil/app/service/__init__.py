"""`voiceveil run`: the one process that holds the audio."""
