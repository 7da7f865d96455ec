# Black-Scholes: a European call with strike K, for spot S, volatility v and T years to expiry.
function: S*ndtr(d1) - K*exp(-rate*T)*ndtr(d1 - v*sqrt(T))
let:
  K: 100
  rate: 0.05
  d1: (log(S/K) + (rate + v^2/2)*T)/(v*sqrt(T))
domain: {S: [60, 140], v: [0.1, 0.5], T: [0.25, 2]}
tolerance: 1e-3
checks: [{at: {S: 100, v: 0.2, T: 1}, value: 10.4506, within: 1e-4}]
