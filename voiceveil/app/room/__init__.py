"""The place where the user speaks: how private it is, and masking sound for it."""
