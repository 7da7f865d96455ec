# Wendland's C2 kernel in three dimensions: exactly zero beyond r = 1, so clamping serves all of space.
radial: Max(0, 1 - r)^4 * (4r + 1)
dimension: 3
domain: {r: [0, 1.5]}
tolerance: 2e-6
outside: clamp
