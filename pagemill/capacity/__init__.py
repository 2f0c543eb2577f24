"""Benchmarks of a server, the candidate gate and the cost model."""
