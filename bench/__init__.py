"""The benchmarks. `make bench` runs them all; `make bench ARGS=relay` those so named."""
