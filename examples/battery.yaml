# A cell's open-circuit voltage on an uneven grid. The monotone interpolant never overshoots the samples.
samples: battery.csv
interpolation: monotone
tolerance: 2e-6
