"""`voiceveil link`: the pairings, the sending end and the receiving end."""
