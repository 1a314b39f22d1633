"""Sound devices and the operating system. Uses nothing else of the project."""
