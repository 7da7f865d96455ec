"""The claims of the two sources, each beside a measurement. `python -m benchmarks.reproduce` writes the page."""
