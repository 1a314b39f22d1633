"""Voiceprints, "only my voice", and telling the speakers of a recording apart."""
