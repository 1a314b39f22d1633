"""Reading speech and sounds, and making them harder."""
