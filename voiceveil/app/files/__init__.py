"""`voiceveil file`: recordings in, anonymized recordings out."""
