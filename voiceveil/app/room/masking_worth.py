"""What the command and the window say of masking. docs/room.md has the measurement."""

MASKING_WORTH = "TODO"
