"""Mutants of the enclosures of `solve` and `integrate` in one argument."""

FOLDER, TESTS = "core/formula/definitions", "core/formula/test_definitions"

# fmt: off
GROUPS = [
    (f"{FOLDER}/quadrature.py", f"{TESTS} coarse", [
        ("smooth_slack + panel.errors[n - 1] + panel.bend", "smooth_slack + panel.bend"),
        ("smooth_slack + panel.errors[n - 1] + panel.bend", "smooth_slack + panel.errors[n - 1]"),
        ("plain_slack + panel.plain.rad()", "plain_slack"),
        ("tilt += 2 * self._terms**2 * smooth_slack / self._reach", "tilt += 0"),
    ]),
    (f"{FOLDER}/ends.py", f"{TESTS} coarse or growing", [
        ("** rise / rise", "** rise"),
        ("width * width / -growth.rate[1]", "width * width * width / -growth.rate[1]"),
        ("growth.rate[1] < 0 and", "growth.rate[0] < 0 and"),
    ]),
    (f"{FOLDER}/antiderivative.py", f"{TESTS} coarse", [
        ("value + slope[0] * within(arb(stretch[1] - middle))", "value"),
        ("total += share *", "total -= share *"),
    ]),
    (f"{FOLDER}/residual.py", f"{TESTS} residual", [
        ("len(guess) + 1)[0]) / least", "len(guess) + 1)[0]) / steepness.abs_upper()"),
        ("within(slack), within(tilt)", "within(slack), within(tilt / 4)"),
        ("not bracket[0] < values + within(radius) < bracket[1]", "False"),
    ]),
    (f"{FOLDER}/isolation.py", f"{TESTS} refusal", [
        ("len(sure) == 1 and not doubtful", "len(sure) >= 1"),
        ("if not abs(after - before) < abs(beyond - after).min(abs(before - behind)):", "if False:"),
        ("isinstance(value, LeadingTerm) and _is_continuous(orders, moving)", "isinstance(value, LeadingTerm)"),
    ]),
]
UNKILLABLE = []
# fmt: on
