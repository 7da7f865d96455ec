# A Morse potential and its force. The two outputs share one lookup.
function: {energy: U, force: "-diff(U, r)"}
let: {U: (1 - exp(-1.9*(r - 0.74)))^2 - 1}
domain: {r: [0.4, 5]}
tolerance: {abs: 2e-6, rel: 2e-6}
