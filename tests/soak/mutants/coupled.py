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
    (f"{HERE}/interpolation.py", f"{TESTS} interpolant", [
        ("+ float(apart.abs_upper())) * UP", ") * UP"),
        ("apart /= _radius(sides[self._along]) ** self._slopes if self._slopes else 1", "apart /= 2**20"),
    ]),
    (f"{HERE}/calls.py", f"{TESTS} across_a_knot", [("series[0] += within(apart)", "pass")]),
    ("core/targets/atlas.py", f"{TESTS} spans_two or holds_the_true", [
        ("if sum(power) <= self.degree]", "if sum(power) <= 1]"),
    ]),
    (f"{HERE}/formulas.py", f"{TESTS} branch_on_one", [("at_tie.may_hold == rises", "at_tie.may_fail == rises")]),
    ("core/formula/functions/multivariate.py", f"{TESTS} off_the_real", [
        ("_secant(x) ** a.high * _gamma", "_gamma"),
        ("_secant(x) ** a.high * _secant", "_secant"),
        ("_secant(rest) ** b.high * ", ""),
        ("loss = _gamma_loss(a.low, a.height) * ", "loss = "),
        (" * _gamma_loss(b.low, b.height)", ""),
        (" / cosine**a.high", ""),
        ("power * far.exp() / ", "power / "),
        ("(farthest / x.low) ** max(n.high, ZERO) * ", ""),
        ("_gamma_loss((n.low + _HALF).lower(), n.height) * ", ""),
        (".exp() if n.low < 0 else ZERO", ".exp() * 0"),
        ("a.high * _gamma_loss(a.low, a.height)", "a.high"),
        ("kept ** (-(df.high + 1) / 2) * ", ""),
        ("(x.height + turn).cosh()", "turn.cosh()"),
        ("if up < 0 else size", "if False else size"),
    ]),
]
UNKILLABLE = []
# fmt: on
