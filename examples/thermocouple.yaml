# NIST ITS-90, type T thermocouple below 0 °C: millivolts from degrees Celsius. Its terms are huge and cancel.
polynomial:
  coefficients: [0, 0.387481063640e-1, 0.441944343470e-4, 0.118443231050e-6, 0.200329735540e-7, 0.901380195590e-9,
                 0.226511565930e-10, 0.360711542050e-12, 0.384939398830e-14, 0.282135219250e-16, 0.142515947790e-18,
                 0.487686622860e-21, 0.107955392700e-23, 0.139450270620e-26, 0.797951539270e-30]
domain: {t: [-270, 0]}
tolerance: 2e-5
checks:  # from NIST's printed table
  - {at: {t: -100}, value: -3.379, within: 5e-4}
  - {at: {t: -200}, value: -5.603, within: 5e-4}
