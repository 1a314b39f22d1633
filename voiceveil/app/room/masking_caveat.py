"""What the command and the window say of masking. docs/room.md has the measurement."""

MASKING_CAVEAT = (
    "Masking is worth little: a modern speaker verifier is still right about 95 times in 100. "
    "It does not hide your words either."
)
