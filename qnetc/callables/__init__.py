"""Python callables as targets. Each is sampled into a stand-in, which is built and checked like any other target."""
