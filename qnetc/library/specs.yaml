# The built-in pieces. Each entry is a spec in x with `outside: ieee`; the keys under a dtype apply to it alone.
# Beyond a finite end of a domain the answer is NaN. Where the function goes on, `defined_on` says how far.

# The absolute part is four times the least normal float, since a runtime may flush what is below that to zero.
expm1: &relative
  function: expm1(x)
  domain: {x: [-inf, inf]}
  float32: {tolerance: {ulp: 4, abs: 2^-124}}
  float64: {tolerance: {rel: 1e-14, abs: 2^-1020}}
log1p: {<<: *relative, function: log1p(x), domain: {x: [-1, inf]}}
softplus: {<<: *relative, function: softplus(x)}
atan: {<<: *relative, function: atan(x)}
expit: {<<: *relative, function: expit(x)}
logit: {<<: *relative, function: logit(x), domain: {x: [0, 1]}}
gelu: {<<: *relative, function: x*ndtr(x)}
silu: {<<: *relative, function: silu(x)}
mish: {<<: *relative, function: mish(x)}

erf: {<<: *relative, function: erf(x)}
erfc: {<<: *relative, function: erfc(x)}
erfcx: {<<: *relative, function: erfcx(x)}
erfinv: {<<: *relative, function: erfinv(x), domain: {x: [-1, 1]}}
ndtr: {<<: *relative, function: ndtr(x)}
log_ndtr: {<<: *relative, function: log_ndtr(x)}
ndtri: {<<: *relative, function: ndtri(x), domain: {x: [0, 1]}}
dawsn: {<<: *relative, function: dawsn(x)}
exp1: {<<: *relative, function: exp1(x), domain: {x: [0, inf]}}
gamma:  # below zero it is a product of two parts, each with its own roundings
  <<: *relative
  function: gamma(x)
  float32: {tolerance: {ulp: 4, abs: 2^-124, negative: {rel: 2e-6}}}
  float64: {tolerance: {rel: 1e-14, abs: 2^-1020, negative: {rel: 4e-14}}}

i0: &i0 {<<: *relative, function: i0(x)}
i1: &i1 {<<: *relative, function: i1(x)}
i0e: &i0e {<<: *relative, function: i0e(x)}
i1e: &i1e  # both branches share one series, which halves the time to build
  <<: *relative
  let: {size: "besseli_scaled(1, abs(x))"}
  function: Piecewise((size, x >= 0), (-size, True))
modified_bessel_i0: *i0
modified_bessel_i1: *i1
scaled_modified_bessel_i0: *i0e
scaled_modified_bessel_i1: *i1e
modified_bessel_k0: {<<: *relative, function: k0(x), domain: {x: [0, inf]}}
modified_bessel_k1: {<<: *relative, function: k1(x), domain: {x: [0, inf]}}
scaled_modified_bessel_k0: {<<: *relative, function: k0e(x), domain: {x: [0, inf]}}
scaled_modified_bessel_k1: {<<: *relative, function: k1e(x), domain: {x: [0, inf]}}

# The placeholder's attribute gives n.
polygamma:
  <<: *relative
  function: polygamma(n, x)
  float32: {tolerance: {ulp: 4, abs: 2^-124, negative: &cancelling32 {rel: 4.5e-6, abs: 4.5e-6}}}
  float64: {tolerance: {rel: 1e-14, abs: 2^-1020, negative: &cancelling64 {rel: 4e-14, abs: 4.5e-14}}}

# These have zeros that are not floats. The two parts add up to at most 1e-6, or 1e-14, of max(1, |f|). Below zero, two
# large terms cancel in the gamma functions, so ten times that is allowed.
lgamma: &reflected
  function: lgamma(x)
  domain: {x: [-inf, inf]}
  float32: {tolerance: {rel: 5e-7, abs: 5e-7, negative: *cancelling32}}
  float64: {tolerance: {rel: 5e-15, abs: 5e-15, negative: *cancelling64}}
digamma: {<<: *reflected, function: digamma(x)}
bessel_j0: &mixed
  function: j0(x)
  domain: {x: [-4e6, 4e6]}
  defined_on: [-inf, inf]
  float32: {tolerance: {rel: 5e-7, abs: 5e-7}}
  float64: {tolerance: {rel: 5e-15, abs: 5e-15}}
bessel_j1: {<<: *mixed, function: j1(x)}
bessel_y0: {<<: *mixed, function: y0(x), domain: {x: [0, 4e6]}, defined_on: [0, inf]}
bessel_y1: {<<: *mixed, function: y1(x), domain: {x: [0, 4e6]}, defined_on: [0, inf]}
sinc:
  function: sinpi(abs(x))/(pi*abs(x))  # both sides then share one network
  domain: {x: [-inf, inf]}
  float32: {tolerance: {rel: 9e-7, abs: 1e-7}}
  float64: {tolerance: {rel: 9e-15, abs: 1e-15}}
# Its 1,200 periods down to -500 are what 150 kB can hold.
airy_ai: {<<: *mixed, function: airyai(x), domain: {x: [-500, inf]}}
