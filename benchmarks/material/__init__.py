"""The speech, rooms and distortions that the benchmarks run on."""
