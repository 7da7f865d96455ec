# Hundredths of a degree Celsius from a 12-bit converter. A 10 kilohm thermistor stands under a 10 kilohm resistor.
function: 100*(1/(0.001129 + 0.000234*log(r) + 8.77e-8*log(r)^3) - 273.15)
let: {r: 10000*counts/(4096 - counts)}
domain: {counts: [120, 3960]}
dtype: {input: uint16, output: int16}
outside: clamp
limit: {bytes: 512}
