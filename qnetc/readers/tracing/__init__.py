"""NumPy code as a formula: it is called once, on values that write down what is done to them."""
