"""The `words` level and redaction. All but `choices`, `catalog`, `patterns` and `phrases` need the extra `words`."""
