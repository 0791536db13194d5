"""`make benchmark`: every figure is a ratio within one run. See docs/reference/benchmarks.md."""
