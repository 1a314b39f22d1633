"""The commands. Each imports what it needs when it runs, so that a hotkey's `toggle` is quick."""
