# PyTorch's exporter cannot write this function.
function: lgamma(x)
domain: {x: [0.5, 100]}
tolerance: {abs: 1e-6, rel: 1e-6}
