# The specs of census.py. Each is built with the lowerings that it lists, or with `fast`.

# One variable
lgamma: {function: lgamma(x), domain: {x: [0.5, 100]}, tolerance: {abs: 1e-6, rel: 1e-6}, outside: clamp, lowerings: [fast, kernel, layers]}
lgamma-wide: {function: lgamma(x), domain: {x: [1e-6, 1e6]}, tolerance: {abs: 1e-6, rel: 1e-6}, outside: clamp, lowerings: [fast, kernel]}
lgamma-aim: {function: lgamma(x), domain: {x: [0.5, 100]}, outside: clamp}
digamma: {function: digamma(x), domain: {x: [0.01, 20]}, tolerance: {abs: 1e-6, rel: 1e-6}, outside: clamp, lowerings: [fast, kernel]}
erf: {function: erf(x), domain: {x: [-4, 4]}, tolerance: 1e-6, outside: clamp, lowerings: [fast, kernel, layers]}
erf-64: {function: erf(x), domain: {x: [-6, 6]}, dtype: float64, tolerance: 1e-14, outside: clamp, lowerings: [fast, kernel]}
erfinv: {function: erfinv(x), domain: {x: [-0.999, 0.999]}, tolerance: {abs: 1e-6, rel: 1e-6}, outside: clamp, lowerings: [fast, kernel]}
j0: {function: j0(x), domain: {x: [0, 50]}, tolerance: 1e-6, outside: clamp, lowerings: [fast, kernel]}
i0e: {function: i0e(x), domain: {x: [0, 500]}, tolerance: {rel: 1e-6}, outside: clamp, lowerings: [fast, kernel]}
tanh: {function: tanh(x), domain: {x: [-inf, inf]}, tolerance: 1e-6, outside: clamp, lowerings: [fast, kernel]}
log: {function: log(x), domain: {x: [1e-3, 1e3]}, tolerance: {abs: 1e-6, rel: 1e-6}, outside: clamp, lowerings: [fast, kernel]}
exp-relative: {function: exp(x), domain: {x: [-80, 80]}, tolerance: {rel: 2e-6}, outside: clamp, lowerings: [fast, kernel]}
root: {function: sqrt(x), domain: {x: [0, 1]}, tolerance: 1e-5, outside: clamp, lowerings: [fast, kernel, layers]}
arc: {function: sqrt(1 - x^2), domain: {x: [-1, 1]}, tolerance: 1e-4, outside: clamp, lowerings: [fast, kernel]}
entropy: {function: -x*log(x), domain: {x: [0, 1]}, tolerance: 1e-6, outside: clamp, lowerings: [fast, kernel]}
sinc: {function: sin(x)/x, domain: {x: [-20, 20]}, tolerance: 1e-6, outside: clamp, lowerings: [fast, kernel]}
bernoulli: {function: x/(exp(x) - 1), domain: {x: [-30, 30]}, tolerance: {abs: 1e-6, rel: 1e-6}, outside: clamp}
peak: {function: 1/(1 + 1e6*(x - 0.3)^2), domain: {x: [-1, 1]}, tolerance: 1e-5, outside: clamp, lowerings: [fast, kernel]}
kinks: {function: "abs(sin(3*x)) + Max(x, 0.5)", domain: {x: [-2, 2]}, tolerance: 1e-5, outside: clamp, lowerings: [fast, kernel, layers]}
jump: {function: "where(x < 0.3, exp(x), cos(x))", domain: {x: [-1, 1]}, tolerance: 1e-6, outside: clamp, lowerings: [fast, kernel]}
sawtooth: {function: x - floor(x), domain: {x: [-3, 7]}, tolerance: 1e-5, outside: clamp}
periodic: {function: sin(x), domain: {x: [0, 1e4]}, tolerance: 1e-6, outside: clamp, lowerings: [fast, kernel]}
slope: {function: "diff(abs(x)^3*exp(-x), x)", domain: {x: [-1, 3]}, tolerance: 1e-5, outside: clamp}
log-cosh: {function: log(cosh(x)), domain: {x: [-1000, 1000]}, tolerance: {abs: 1e-6, rel: 1e-6}, outside: clamp}
half: {function: erf(x), domain: {x: [-4, 4]}, dtype: float16, outside: clamp}
small: {function: 1/(0.001129 + 0.000234*log(x) + 8.77e-8*log(x)^3), domain: {x: [300, 3e5]}, tolerance: 0.01, limit: {bytes: 400}, outside: clamp, lowerings: [fast, kernel]}
small-sine: {function: sin(x), domain: {x: [-3.2, 3.2]}, tolerance: 1e-5, limit: {bytes: 200}, outside: clamp, lowerings: [fast, kernel]}
small-lgamma: {function: lgamma(x), domain: {x: [0.5, 100]}, tolerance: {abs: 1e-6, rel: 1e-6}, limit: {bytes: 1500}, outside: clamp, lowerings: [fast, kernel]}

# Every float
ieee-lgamma: {function: lgamma(x), domain: {x: [0, inf]}, tolerance: {abs: 1e-6, rel: 1e-6}, outside: ieee, lowerings: [fast, kernel]}
ieee-erfc: {function: erfc(x), domain: {x: [-inf, inf]}, tolerance: {rel: 1e-6}, outside: ieee, lowerings: [fast, kernel]}
ieee-ndtri: {function: ndtri(x), domain: {x: [0, 1]}, tolerance: {rel: 1e-6}, outside: ieee}
ieee-log1p: {function: log1p(x), domain: {x: [-1, inf]}, tolerance: {rel: 1e-6}, outside: ieee}
ieee-pole: {function: 1/(x - 1), domain: {x: [-inf, inf]}, tolerance: {rel: 1e-6}, outside: ieee}

# Polynomials and radial functions
quintic: {polynomial: (x^2 + 1)*(x - 1)*(x^2 + 1.7*x + 1.2), domain: {x: [-1, 1]}, lowerings: [fast, kernel, layers]}
chebyshev: {polynomial: "chebyshevt(64, x)", domain: {x: [-1, 1]}, tolerance: 1e-4, lowerings: [fast, kernel]}
rosenbrock: {polynomial: (1 - x)^2 + 100*(y - x^2)^2, domain: {x: [-2, 2], y: [-1, 3]}}
gaussian: {radial: exp(-r^2), dimension: 8, domain: {r: [0, 4]}, tolerance: 1e-5, outside: clamp, lowerings: [fast, kernel, layers]}
wendland: {radial: (1 - r)^4*(4*r + 1), dimension: 3, domain: {r: [0, 1]}, tolerance: 1e-5, outside: clamp, lowerings: [fast, kernel]}

# Many variables
ratio: {function: x/y, domain: {x: [1, 1000], y: [0.001, 1000]}, tolerance: {rel: 1e-5}, outside: clamp, lowerings: [fast, kernel]}
decay: {function: x*exp(-y/z), domain: {x: [1, 10], y: [1, 100], z: [5, 500]}, tolerance: {rel: 1e-4}, outside: clamp, lowerings: [fast, kernel]}
option: {function: s*ndtr(d) - k*ndtr(d - v), let: {d: log(s/k)/v + v/2}, domain: {s: [50, 150], k: [80, 120], v: [0.1, 0.5]}, tolerance: 1e-3, outside: clamp, lowerings: [fast, kernel]}
wave: {function: cos(a + 2*b - c + 0.5*d), domain: {a: [0, 1], b: [0, 1], c: [0, 1], d: [0, 1]}, tolerance: 1e-5, outside: clamp, lowerings: [fast, kernel, layers]}
length: {function: "hypot(x, y)", domain: {x: [-1, 1], y: [-1, 1]}, tolerance: 1e-3, outside: clamp}
distance: {function: sqrt((x - y)^2 + (x - 0.3)^2), domain: {x: [-1, 1], y: [-1, 1]}, tolerance: 2e-3, outside: clamp}
dome: {function: sqrt(2 - x^2 - y^2), domain: {x: [-1, 1], y: [-1, 1]}, tolerance: 2e-3, outside: clamp}
cosine-rule: {function: sqrt(a^2 + b^2 - 2*a*b*cos(t)), domain: {a: [1, 2], b: [1, 2], t: [0, 3]}, tolerance: 1e-2, outside: clamp}
arccos: {function: acos(x*y), domain: {x: [-1, 1], y: [-1, 1]}, tolerance: 2e-3, outside: clamp}
haversine: {function: 2*asin(sqrt(sin((b - a)/2)^2 + cos(a)*cos(b)*sin(d/2)^2)), domain: {a: [-1.5, 1.5], b: [-1.5, 1.5], d: [-3, 3]}, tolerance: 0.03, outside: clamp}
angle: {function: "atan2(y, x)", domain: {y: [-1, 1], x: [-1, 1]}, tolerance: 1e-3, outside: clamp}
softmax: {function: exp(a)/(exp(a) + exp(b) + exp(c)), domain: {a: [-20, 20], b: [-20, 20], c: [-20, 20]}, tolerance: 1e-5, outside: clamp}
switch: {function: "where(x > y, x*y, sin(x))", domain: {x: [-1, 1], y: [-1, 1]}, tolerance: 1e-5, outside: clamp}
sinc-product: {function: sin(x*y)/(x*y), domain: {x: [-2, 2], y: [-2, 2]}, tolerance: 1e-5, outside: clamp}

# Solutions and integrals
diode: {function: "solve(i == 1e-12*expm1((v - 10*i)/0.026), i, -1, 1)", domain: {v: [-1, 5]}, tolerance: 1e-6, outside: clamp}
langevin: {function: "solve(coth(y) - 1/y == x, y, 0, 200)", domain: {x: [0, 0.99]}, tolerance: {abs: 1e-5, rel: 1e-5}, outside: clamp}
debye: {function: "3/x^3*integrate(t^3/(exp(t) - 1), (t, 0, x))", domain: {x: [0, 30]}, tolerance: 1e-6, outside: clamp, lowerings: [fast, kernel]}
fermi-dirac: {function: "integrate(sqrt(t)/(exp(t - x) + 1), (t, 0, inf))", domain: {x: [-5, 10]}, tolerance: {rel: 1e-5}, outside: clamp}
kepler: {function: "solve(E - e*sin(E) == M, E, -1, 4)", domain: {M: [0, pi], e: [0, 0.8]}, tolerance: 1e-5, outside: clamp, lowerings: [fast, kernel]}
kepler-tight: {function: "solve(E - e*sin(E) == M, E, 0, 4)", domain: {M: [0, 3], e: [0, 0.7]}, tolerance: 1e-4, outside: clamp}
gammainc: {function: "gammainc(a, x)", domain: {a: [1, 10], x: [0.1, 20]}, tolerance: 1e-5, outside: clamp, lowerings: [fast, kernel]}
band: {function: "integrate(exp(-a*t)/(1 + t^2), (t, 0, b))", domain: {a: [0, 2], b: [0.5, 3]}, tolerance: 1e-5, outside: clamp}

# Tables
battery: {samples: examples/battery.csv, outside: clamp, lowerings: [fast, kernel, layers]}
battery-linear: {samples: examples/battery.csv, interpolation: linear, tolerance: 1e-4, outside: clamp, lowerings: [fast, kernel]}
plate: {samples: examples/plate.csv, layout: matrix, outside: clamp, lowerings: [fast, kernel]}
