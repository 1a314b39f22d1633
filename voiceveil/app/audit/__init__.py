"""`voiceveil audit`: attacks the user's own recordings, and says what is left of the voices."""
