"""Privacy, word errors and speed of the levels, beside their baselines."""
