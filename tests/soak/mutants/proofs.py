"""Mutants of the proofs that use those rules."""

PROOFS = "core/check/test_proofs"
COVER = "core/check/test_cover"
RELATIVE = "core/check/test_relative"

# fmt: off
GROUPS = [
    ("core/check/cover.py", COVER, [
        ("else at <= high)])", "else at > low)])"),
        ("at[(low < at) & ", "at[(low <= at) & "),
        ("inner if over_reals else domain.format.before(inner)", "domain.format.before(inner)"),
        ("domain.format.before(inner)", "domain.format.before(domain.format.before(inner))"),
        ("Boxes(self._open.low.copy(), self._open.high.copy(),", "Boxes(self._open.low, self._open.high,"),
        ("self._waiting[most:]", "self._waiting[most + 1:]"),
        ("joined(self._open, Boxes(low, high, self._open.format))", "Boxes(low, high, self._open.format)"),
        ("(boxes.low[axis, each] <= at) & ", ""),
        ("(at < boxes.high[axis, each])", "(at <= boxes.high[axis, each])"),
        ("at if self.problem.over_reals else format.after(at)", "format.after(at)"),
        ("format.after(at)", "format.after(format.after(at))"),
        ("joined(parts, self._open[~which])", "parts"),
        ("else errors.copy()", "else errors"),
        ("joined(self._open, self._bounded[which])", "self._bounded[which]"),
        ("np.maximum(self._error, self._errors.max(axis=1))", "self._errors.max(axis=1)"),
        ("np.maximum(self._ratio, self._ratios.max())", "self._ratios.max()"),
        ("summed(self._error + terms.sum(axis=1),", "summed(terms.sum(axis=1),"),
        ("(last - first) * UP)", "(last - first) * 0.99)"),
        ("/ whole * UP)", "/ whole * 0.99)"),
        ("left = self.waiting + ", "left = "),
        (" + len(self._open) + ", " + "),
        (" + len(self._bounded)\n", "\n"),
        ('key + b"%d" % task', "key"),
        ("secrets.token_bytes()", "b''"),
        ("[mark for _, mark in results] == expected", "True"),
        ("len(results) == len(tasks)", "True"),
        ("own.shape == (len(boxes),)", "True"),
    ]),
    ("core/check/direct.py", f"{PROOFS} exhaustive or gap or forks or mean_error or squared_norm", [
        ("lost + value.error[0] + remainder", "lost + remainder"),
        ("(apart + lost + ", "(apart / 2 + lost + "),
        ("lost + value.error[0] + remainder", "lost + value.error[0]"),
        ("most[k, which] - value.low[0]", "0"),
        ("choice[again] | 1 << bit", "choice[again]"),
        ("* 1.05)", "* 0.5)"),
    ]),
    ("core/check/stages.py", f"{RELATIVE} factor or through_a_part", [
        ("(1 + own.relative) * rest", "0 * rest"),
        ("(1 + off) + off)", "(1 + off))"),
        ("aim.scaled(proof.ratio * UP)", "aim.scaled(proof.ratio / 2)"),
        ("given[1][k])), drift[k]", "given[1][k])), 0 * drift[k]"),
    ]),
    ("core/check/stages.py", f"{PROOFS} part or clip or exactly", [
        ("(v.error + apart + zero)", "(v.error + zero)"),
        ("(v.error + apart + zero)", "(apart + zero)"),
        ("(own + envelope.drift(*both, error))", "(own)"),
        ("(own + envelope.drift(*both, error))", "(envelope.drift(*both, error))"),
        (" or limit > (span.low if side > 0 else -span.high)", ""),
    ]),
]
UNKILLABLE = [
]
# fmt: on
