"""The running service: delay, memory, echo, and what a browser hears."""
