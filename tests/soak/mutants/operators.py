"""Mutants of the program and of the rule for each operator."""

RULES = "core/check/test_rules"
TRACE = "core/program/test_trace"
TABLE = "core/program/test_operators"
COMPOSITES = "core/program/test_composites"
PROOFS = "core/check/test_proofs"
RELATIVE = "core/check/test_relative"

# fmt: off
GROUPS = [
    ("core/check/rules.py", f"{RULES} add or mul or half or large or fma or flushed or square", [
        ("np.abs(magnitude))) * self.format.unit", "np.abs(magnitude))) * self.format.unit * 0.9"),
        ("(low <= self._tiny) & (high >= -self._tiny)", "(low < self._tiny) & (high > -self._tiny)"),
        ("self.format.work(self.format.tiny)", "self.format.work(self.format.tiny) / 2"),
        ("np.where(near_zero, np.minimum(low, 0), low)", "low"),
        ("np.where(near_zero, np.maximum(high, 0), high)", "high"),
        ("(plain + fresh) * UP", "(0.9 * plain + fresh) * UP"),
        ("taylor.enclosure(p, value.error, self.eps)", "taylor.enclosure(p, value.error / 2, self.eps)"),
        ("(a.error + cost) * UP", "a.error * UP"),
        ("self._reach(p, a.error + b.error + lost)", "self._reach(p, lost)"),
        ("exact = magnitude / 2 <", "exact = magnitude / 4 <"),
        ("np.minimum(a.magnitude, b.magnitude)) * ~exact", "np.minimum(a.magnitude, b.magnitude) / 2) * ~exact"),
        ("rounding + underflow + lost", "rounding + lost"),
        ("rounding + underflow + lost", "rounding + underflow"),
        ("((taylor.norm(p) + error) * UP)", "((taylor.norm(p) + error) * 0.9)"),
        ("a.low * b.high, a.high * b.low, ", "a.low * b.high, "),
        ("np.maximum(low, 0) if is_square else low", "np.maximum(low, 0)"),
        ("inherited = lost + a.error * of_b", "inherited = a.error * of_b"),
        ("inherited = lost + a.error * of_b", "inherited = lost + a.error * of_b / 2"),
        ("b.error * of_a + b.error * a.error", "b.error * of_a"),
        ("lost + mid_b.error * a.error + ", "lost + "),
        ("fresh = lost + mid_b.error", "fresh = mid_b.error"),
        ("(mid_a.error + a.error) * b.error", "mid_a.error * b.error"),
        ("(mid_a.error + a.error) * b.error", "a.error * b.error"),
        ("0 if by_power_of_two else self._half_ulp(magnitude)", "0"),
        ("fresh + rounding + underflow", "fresh + rounding"),
        ("value.low - np.maximum(np.abs(value.low) * step,", "value.low - np.maximum(0 * step,"),
        ("value.high + np.maximum(np.abs(value.high) * step,", "value.high + np.maximum(0 * step,"),
        ("(a.low == a.high) & (of_a == 1)", "(a.low == a.high)"),
        ("np.maximum(b - middle, middle - a) * UP", "np.maximum(b - middle, middle - a) / 2"),
    ]),
    ("core/check/rules.py", f"{RULES} cancelling or chain or mul", [
        ("loose + (part if factor is None else np.abs(factor) * part)", "loose + (part if factor is None else 0)"),
        ("v.noise if factor is None else factor * v.noise", "v.noise if factor is None else np.abs(factor) * v.noise"),
        ("np.abs(noise).sum(axis=0) + value.loose", "np.abs(noise.sum(axis=0)) + value.loose"),
        ("np.abs(noise).sum(axis=0) + value.loose", "np.abs(noise).sum(axis=0)"),
    ]),
    ("core/check/rules.py", f"{RULES} sum or scaling or dot or mirror or overflow or squares", [
        ("np.where(w.is_pair & (low <= 0) & (high >= 0), 2, w.copies)", "np.where(w.is_pair & (low <= 0), 2, 1)"),
        ("unit * (w.inexact @ size)", "unit * (w.inexact @ size) / 2"),
        ("np.maximum(n - 2, 0) * self._half_ulp", "np.maximum(n - 3, 0) * self._half_ulp"),
        ("w.positive @ below + w.negative @ above) * growth", "0) * growth"),
        ("rounding + 2 * n * self.format.tiny", "rounding + n * self.format.tiny / 4"),
        ("slack = (rounding + self.eps", "slack = (self.eps"),
        ("partial * max(self.moved_scale, 1) <", "partial <"),
        ("np.where(fits, least, np.nan)", "least"),
        ("w.magnitudes @ v.error + lost", "np.abs(w.signed @ v.error) + lost"),
        ("v.error + lost + rounding", "v.error + rounding"),
        ("(n > 1) * self._half_ulp(magnitude)", "(n > 2) * self._half_ulp(magnitude)"),
        ("(self._wide(s.high) * format.unit + underflow)", "(underflow + 0 * self._wide(s.high))"),
        ("(self._wide(s.high) * format.unit + underflow)", "(self._wide(s.high) * format.unit)"),
    ]),
    ("core/check/rules.py", f"{RULES} binade", [("1 + 2 * (n + 4) * unit", "1")]),
    ("core/check/rules.py", f"{RULES} scalar", [
        ("(unit * total * growth + underflow)", "underflow"),
        ("(unit * total * growth + underflow)", "unit * total * growth"),
    ]),
    ("core/check/rules.py", f"{RULES} max or selection", [
        ("taylor.enclosure(difference, a.error + b.error + lost", "taylor.enclosure(difference, lost"),
        ("(1 - slope) * u) / 2 * UP", "(1 - slope) * u) / 2.2"),
        ("[(slope, a), (1 - slope, b)]", "[(slope, a)]"),
        ("gap + lost, low, high", "gap, low, high"),
        ("np.maximum(a.error, (apart + b.error) * UP)", "np.maximum(a.error, apart * UP)"),
        ("np.maximum(a.error, (apart + b.error) * UP)", "np.maximum(a.error, b.error)"),
        ("np.maximum(a.error, (apart + b.error) * UP)", "(apart + b.error) * UP"),
        ("np.where(may_b, b.low, a.low)", "a.low"),
        ("np.where(may_b, b.high, a.high)", "a.high"),
    ]),
    ("core/check/interpret.py", f"{RULES} mirror or overflow", [
        ("signs and not schedule.has_pairs", "signs"),
        ("np.isfinite(value.low) & np.isfinite(value.high)", "np.isfinite(value.low) | True"),
    ]),
    ("core/check/interpret.py", f"{TRACE} spoil or edge", [
        ("self._require(value.low <= value.high)", "pass"),
        ("(value.low > -(2.0**31)) & (value.high < 2.0**31)", "value.low <= value.high"),
        ("(first >= 0) & (last < len(table))", "last < len(table)"),
        ("(first >= 0) & (last < len(table))", "first >= 0"),
        ("(a.high < b.low).astype", "(a.high <= b.low).astype"),
    ]),
    ("core/check/interpret.py", f"{PROOFS} spans or forks", [
        ("same = runs[first] == runs[last]", "same = table[first] == table[last]"),
        ("self.forks + fork.sum(axis=0)", "self.forks + fork.any(axis=0)"),
    ]),
    ("core/program/builder.py", f"{TRACE} fold or refused", [
        ("quantum * 2**self._format.digits", "quantum * 2 ** (self._format.digits + 1)"),
        ("quantum >= self._format.tiny and ", ""),
        ("if not 0 < abs(value) < self._format.tiny:", "if True:"),
        ("return b if x == 1 else a", "return a if x == 1 else b"),
        ("op is Op.INT_MUL and 1 in (x, y)", "1 in (x, y)"),
        ("self.constant(float(known))", "self.constant(1.0)"),
        ("((np.abs(table) < self._format.tiny) & (table != 0)).any()", "False"),
        ("self._never_subnormal.issuperset(self._reals(node))", "True"),
        ("if np.isinf(table).any():", "if False:"),
        ("not self._maybe_infinite.isdisjoint(map(abs, node.args))", "False"),
    ]),
    ("core/program/builder.py", f"{RULES} fma or mirror_image", [
        ("self.program.fusable.update(abs(ref) for ref in (a, b)", "set(abs(ref) for ref in (a, b)"),
        ("not self._may_be_shared(node)", "False"),
    ]),
    ("core/program/builder.py", f"{TABLE} shared", [
        ("return not any(self.program[a].op is Op.MUL for a in node.args)", "return True"),
        ("return sharing is Sharing.ALWAYS", "return True"),
    ]),
    ("core/program/operators.py", f"{TABLE} shared or overflow", [
        ("Sharing.NEVER, Overflow.POSSIBLE, Meaning.PRODUCT", "Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.PRODUCT"),
        ("Sharing.NEVER, Overflow.POSSIBLE, Meaning.SUM", "Sharing.ALWAYS, Overflow.POSSIBLE, Meaning.SUM"),
        ('"com.microsoft.QuickGelu": SPECIAL}, {(R, R): "@sigmoid({0})"},\n        Exactness.ASSUMED, Sharing.NEVER, '
         "Overflow.POSSIBLE",
         '"com.microsoft.QuickGelu": SPECIAL}, {(R, R): "@sigmoid({0})"},\n        Exactness.ASSUMED, Sharing.NEVER, '
         "Overflow.NEVER"),
    ]),
    ("core/program/importer.py", f"{TABLE} keeps", [
        ("operands[::-1] if reading is Reading.SWAPPED else operands", "operands"),
    ]),
    ("core/program/emitter.py", f"{TABLE} refused or keeps", [
        ("len(set(dtypes)) > len(set(map(kind_of, dtypes)))", "False"),
        ("value.hex() if isinstance(value, float) else value", "value"),
    ]),
    ("core/program/composites.py", COMPOSITES, [
        ("Op.MAX if slope <= 1 else Op.MIN", "Op.MAX"),
        ('b"tanh" if name == "FastGelu" else b"none"', 'b"none"'),
        ("emitter.each(Op.SUB, x, emitter.reals(offset))", "emitter.each(Op.ADD, x, emitter.reals(offset))"),
    ]),
    ("core/program/matrices.py", COMPOSITES, [
        ("bias is not None and beta != 1", "False"),
        ("for w in (stated, weights)", "for w in (stated,)"),
    ]),
    ("core/program/specialise.py", f"{COMPOSITES} alpha", [
        ("if n in original.scaled_dots:", "if False:"),
        ("alpha, 1 / alpha)", "alpha)"),
    ]),
    ("core/program/specialise.py", f"{TRACE} bias", [
        ("if abs(a) in self._sums or abs(b) in self._sums:", "if False:"),
    ]),
    ("core/program/specialise.py", f"{TRACE} spoil", [
        ("self.must_hold.add(abs(refs[n]))", "pass"),
        ("self.must_hold.add(ref)", "pass"),
    ]),
    ("core/check/rewrites.py", f"{RULES} mirror", [("q if q == -p else sign(q) * pairs[abs(q)]", "q")]),
    ("core/check/rewrites.py", f"{PROOFS} not_radial", [
        ("squares == [(k, squares[0][1]) for k in range(dimension)]", "len(squares) == dimension"),
    ]),
    ("core/check/algebra.py", f"{PROOFS} exactly", [
        ("np.maximum(ranges[k][1] - c, c - ranges[k][0])", "np.abs(ranges[k][1] - c)"),
        ("total = total + term", "total = np.maximum(total, term) / 2"),
    ]),
    ("core/check/relative.py", RELATIVE, [
        ("np.abs(end)) / (1 - relative)", "np.abs(end))"),
        ("(self.absolute + relative * np.abs(end))", "(relative * np.abs(end))"),
        ("np.fmin(by_share, value.error[0])", "np.fmin(by_share, value.error[0] / 2)"),
        ("self.relative + self.absolute / smallest", "self.relative + self.absolute / smallest / 2"),
        ("error / smallest) * UP", "error / smallest / 2) * UP"),
        ("np.minimum(2 * self.relative, 1)", "2 * self.relative"),
        ("np.where(self.absolute == 0, 0, at_smallest)", "0 * at_smallest"),
        ("self.relative / allowance.relative", "0"),
        ("a + b + a * b", "a + b"),
        ("(a.absolute * of_b + ", "("),
        ("b.absolute * (of_a + a.absolute)", "b.absolute * of_a"),
        ("b.relative, format.unit)", "b.relative)"),
        ("np.where(agree, relative, np.inf)", "relative"),
        ("sum(abs(w) * e.absolute for", "sum(e.absolute for"),
        ("reduce(np.maximum, (e.relative", "reduce(np.minimum, (e.relative"),
        ("for e in errors)), rounding)", "for e in errors)), rounding / 4)"),
        ("np.where(error.relative < 1, error.absolute, np.inf)", "0"),
        ("np.maximum(-flattest, steepest) / smallest", "steepest / smallest"),
        ("rate * np.maximum(-low, high)", "rate"),
        ("argument.relative / (1 - argument.relative)", "argument.relative / 2"),
        ("by_step * argument.absolute + ", ""),
        ("moved + moved * moved", "moved"),
        ("aim.relative + aim.absolute / smallest_given", "aim.relative + 0 * smallest_given"),
        ("np.where(use, 0, aim.absolute)", "0"),
        ("aim.relative), drift)", "aim.relative), drift / 2)"),
    ]),
]
UNKILLABLE = [
    ("core/check/rules.py", "self.format.close_floor * (may", "it is at most 1e-154; any underflow is charged more"),
    ("core/check/rules.py", "4 * self.eps * plain", "UP on the same error is 2^18 times larger"),
    ("core/check/rules.py", "self.eps * (n + 2) * total", "the charge for the model's own rounding has room for it"),
]
# fmt: on
