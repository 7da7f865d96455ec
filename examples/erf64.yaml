# onnxruntime has no Erf in float64. Beyond ±6, erf is ±1 to the last digit, so clamping serves the whole line.
function: erf(x)
domain: {x: [-6, 6]}
tolerance: 1e-14
dtype: float64
outside: clamp
