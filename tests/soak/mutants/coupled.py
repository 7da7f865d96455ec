"""Mutants of the Taylor models of formulas that do not separate."""

TESTS, HERE = "core/targets/test_coupled", "core/targets/coupled"

# fmt: off
GROUPS = [
    ("core/numerics/taylor_models.py", f"{TESTS} attained", [
        ("(beyond + rounded + u.error", "(beyond / 2 + rounded + u.error"),
        ("+ u.error * of_q.sum(axis=0))", ")"),
        ("least = np.maximum(u.low, -u.high)", "least = np.maximum(u.high, -u.low)"),
        ("(model.error + dropped) * UP", "model.error * UP"),
        ("lost += s.error * majorant", "lost += 0 * majorant"),
        ("reach * majorant(np.abs(moved[last + 1 :]), reach)", "0 * reach"),
    ]),
    (f"{HERE}/roots.py", f"{TESTS} holds_the_true or no_solution", [
        ("np.where(is_proved, distance, np.nan)", "np.where(is_proved, distance / 100, np.nan)"),
        ("is_proved = is_alone(evaluator, definition.body, args, low, high, sign, is_proved)", "pass"),
    ]),
    (f"{HERE}/integrals.py", f"{TESTS} holds_the_true", [
        ("model.error * width)", "0 * width)"),
        ("c / (n + 1)", "c / (n + 1 + (n == 2))"),
    ]),
    (f"{HERE}/interpolation.py", f"{TESTS} interpolant", [("+ float(apart.abs_upper())) * UP", ") * UP")]),
    (f"{HERE}/formulas.py", f"{TESTS} branch_on_one", [("at_tie.may_hold == rises", "at_tie.may_fail == rises")]),
    ("core/formula/functions/bivariate.py", f"{TESTS} off_the_real", [
        ("_secant(x) ** a.high * ", ""),
        ("a.high * _gamma_loss(a.low, a.height)", "a.high"),
        ("kept ** (-(df.high + 1) / 2) * ", ""),
        ("(x.height + turn).cosh()", "turn.cosh()"),
        ("if up < 0 else size", "if False else size"),
    ]),
]
UNKILLABLE = []
# fmt: on
