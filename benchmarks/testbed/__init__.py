"""A private sound server and network, for the benchmarks and the tests."""
