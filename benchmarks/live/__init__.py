"""Real workers on a real broker, for the benchmarks and tests that need them."""
