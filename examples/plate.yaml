# The bound holds for every function through these samples whose fourth derivatives are this small.
samples: plate.csv
layout: matrix
smoothness: {order: 4, bound: {x: 16, z: 1}, noise: 5e-10}
tolerance: 5e-5
