"""The level `words` and redaction."""
