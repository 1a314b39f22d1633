"""`voiceveil voiceprint`: being verified without handing over a voice."""
