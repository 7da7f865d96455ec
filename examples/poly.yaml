# The worked example of Fan, Xiong and Wang: three real factors, so three quadratic neurons in the first layer.
polynomial: (x^2 + 1)(x - 1)(x^2 + 1.7x + 1.2)
domain: {x: [-1, 0]}
tolerance: 5e-6
