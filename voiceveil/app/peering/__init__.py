"""`voiceveil link`: pairing, the sending end and the receiving end."""
