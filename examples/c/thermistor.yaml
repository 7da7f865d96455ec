# Degrees Celsius from the resistance of a 10 kilohm thermistor, by the Steinhart-Hart equation.
function: 1/(0.001129 + 0.000234*log(r) + 8.77e-8*log(r)^3) - 273.15
domain: {r: [300, 300000]}
tolerance: 0.002
limit: {bytes: 400}
