"""Mutants of the proofs that a formula has a value, and of the verdict where it is only seen to have one."""

SHOWN, GUESSES = "core/formula/test_nonnegative", "core/targets/test_guesses"
GUIDES = "core/targets/test_wrong_guides"

# fmt: off
GROUPS = [
    ("core/formula/nonnegative.py", "core/formula/test_least_values", [
        ("if whole[0] >= 0:", "if whole[1] >= 0:"),
        ("if self._least(p) >= 0 or", "if self._least(p) >= fmpq(-1, 10**20) or"),
        ("self._steps_left < 0:\n            return False", "self._steps_left < 0:\n            return True"),
        ("self._box[k][way < 0]", "self._box[k][way > 0]"),
        ("for factor, n in factors if n % 2", "for factor, n in factors if n == 1"),
        ("-1 if self.holds(-factor) else 0", "1 if self.holds(-factor) else 0"),
        ("-1 if self.holds(-factor) else 0", "-1"),
        ("if scale > 0:", "if scale >= 0:"),
        ("self._least(-p.derivative(k).derivative(k))", "self._least(p.derivative(k).derivative(k))"),
        ("return all(self.holds(", "return any(self.holds("),
        (", *[fmpq(0)] * (n > 0 and low < 0 < high)", ""),
        ("[min(products), max(products)]", "[min(products)]"),
        ("if p.total_degree() != 2:", "if p.total_degree() < 2:"),
        ("        matrix[j, i] += coefficient / 2\n", ""),
        ("(-matrix).charpoly().coeffs()", "(-matrix).charpoly().coeffs()[:1]"),
    ]),
    ("core/targets/superposition/enclosures.py", f"{GUESSES} region", [
        ("if enclosed.atlas and enclosed.is_computed and self._may", "if False and self._may"),
        ("if is_analytic and span.least < span.most:", "if span.least < span.most:"),
        ("if is_analytic and span.least < span.most:", "if is_analytic:"),
        ("if not (self._is_input(stage.argument) or is_defined", "if not (True or is_defined"),
        ("return all(self._is_bounded(", "return any(self._is_bounded("),
        ("((-1, start, low), (1, end, high))", "((-1, start, low),)"),
        ("return not len(boxes)", "return True"),
        ("(model.high if side > 0 else -model.low) < inside", "(model.low if side > 0 else -model.high) < inside"),
        ("return is_defined_between_floats(self.formulas_of(stage), atlas, low, high)", "return True"),
    ]),
    ("core/targets/kinds/many_variables.py", f"{GUESSES} region", [
        ("    guesses = superposition.guesses\n", "    guesses = []\n"),
        ("guesses = guesses + Superposition(", "_ = Superposition("),
    ]),
    ("core/targets/univariate/gaps.py", f"{GUESSES} length", [
        ("return not pending", "return True"),
        ('simplest_between(a, b), "never")', 'simplest_between(a, b), "partly")'),
        ("[(a, middle), (middle, b)]", "[(a, middle)]"),
        ("return all([", "return not parts or any(["),
    ]),
    ("core/targets/kinds/radial.py", f"{GUESSES} length", [("if is_defined_b", "if True or is_defined_b")]),
    ("core/targets/kinds/coupled.py", f"{GUESSES} solution", [("guesses=tuple(guesses)", "guesses=()")]),
    ("core/targets/coupled/assembly.py", f"{GUESSES} solution", [("which), self.guesses)", "which), set())")]),
    ("core/targets/coupled/evaluation.py", f"{GUIDES} argument or outside", [
        ("self.guesses.add(guess)", "pass"),
        ("all(map(holds, parts))", "any(map(holds, parts))"),
        ("own[0, which].min()", "own[0, which].max()"),
        ("own[1, which].max()", "own[1, which].min()"),
        ("(-1, function.end, u.high > high)", "(-1, function.end, u.high < high)"),
    ]),
    ("core/targets/coupled/roots.py", f"{GUIDES} outside or start", [
        ("is_proved = _is_inside(evaluator, definition, root, args, ends, sign, is_proved)", "pass"),
        ("is_shown = room.low >= 0", "is_shown = room.low >= -0.01"),
        ("sign * side > 0, value.high", "sign * side < 0, value.high"),
        ("ex.number(-way) * at_end", "ex.number(way) * at_end"),
        ("for way in (1, -1):", "for way in (1,):"),
        ("(distance <= reach) & ", ""),
    ]),
    ("core/targets/kinds/stand_in.py", "callables/test_stored", [("guesses=(guess,)", "guesses=()")]),
    ("building/attempts.py", f"{SHOWN} measured", [("verdict=target.best_verdict", 'verdict="proved"')]),
    ("commands/verify.py", f"{SHOWN} measured", [("best = target.best_verdict", 'best = "proved"')]),
]
UNKILLABLE = []
# fmt: on
