"""`voiceveil data`: what is stored, who got what, and statistics that name no one."""
