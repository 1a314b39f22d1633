"""Attackers, pretrained models and signal comparisons that the benchmarks score with."""
