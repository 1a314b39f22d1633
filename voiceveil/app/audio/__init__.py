"""Sound going in and out: routing, playout, and reading and writing recordings."""
