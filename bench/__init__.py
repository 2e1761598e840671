"""Measures mlt beside its peers in one run. docs/benchmarks.md gives the method."""
