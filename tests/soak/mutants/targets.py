"""Mutants of the numerics, the formulas and the targets."""

ARITHMETIC = "core/numerics/test_arithmetic"
ENCLOSURES = "core/targets/test_enclosures"
LIMITS = "core/formula/test_leading_order"
SEAMS = "core/targets/test_seams not formula and not circle"
DOMAINS = "core/targets/test_domains"
TABLES = "core/targets/test_interpolants"

# fmt: off
GROUPS = [
    ("core/targets/univariate/cells.py", f"{ENCLOSURES} sheds", [("sum(map(abs, terms[n:]), lost)", "lost")]),
    ("core/targets/univariate/cells.py", f"{ENCLOSURES} root_ends", [
        ("abs(local.ball[n]) * expansion.offset.abs_upper() ** n", "arb(0)"),
    ]),
    ("core/numerics/formats.py", ARITHMETIC, [
        ("UP = 1 + 2.0**-32", "UP = 1.0"),
        ("near if Fraction(near) <= value else float(self.before(near))", "near"),
        ("near if near >= value else float(np.nextafter(near, np.inf))", "near"),
    ]),
    ("core/numerics/taylor.py", ARITHMETIC, [
        (" * (1 + 2 * self.format.work_eps)", ""),
        ("(spread(p) + error) * UP + eps * np.abs(p[0])", "(spread(p) + error) * UP"),
        ("(spread(p) + error) * UP", "(spread(p) / 2 + error) * UP"),
        ("return total, eps * rounded", "return total, eps * rounded / 4"),
        ("lost = eps * min(len(a), len(b)) *", "lost = eps / 4 *"),
        ("lost = lost + of_a[degree] * tail", "lost = lost + of_a[degree] * tail / 2"),
        ("(1 if 2 * j == n else 2) / 2**n", "1 / 2**n"),
        ("math.prod(n + 1 for n in exponents_of(key))", "math.prod(n + 2 for n in exponents_of(key))"),
    ]),
    ("core/numerics/ball_arrays.py", ARITHMETIC, [
        ("info.eps / 2 * np.abs(middle)", "info.eps / 4 * np.abs(middle)"),
        (" * UP + info.tiny", " * UP"),
        ("self.radius + other.radius)", "np.maximum(self.radius, other.radius))"),
        ("(np.abs(other.middle) + other.radius)", "np.abs(other.middle)"),
        ("np.abs(other.middle) - other.radius", "np.abs(other.middle)"),
        ("(self.radius + np.abs(middle) * other.radius)", "self.radius"),
    ]),
    ("core/numerics/rationals.py", ARITHMETIC, [
        ("max(float(rest), 2.0**-200)", "float(rest)"),
        ("format.work_floor if exponent < -800 else 0", "0"),
    ]),
    ("core/numerics/taylor_models.py", ARITHMETIC, [
        ("(distance + in_work_format(high - low, self.format)[0])", "distance"),
        ("error + self.eps * abs(middle) * (error > 0)", "error"),
        ("(error + self.format.work_floor) * UP", "error * UP"),
        ("low - self.eps * np.abs(low)", "low"),
        ("high + self.eps * np.abs(high)", "high"),
        ("a.error + b.error + lost", "a.error + b.error"),
        ("a.error * np.maximum(-b.low, b.high)", "a.error * taylor.norm(b.polynomial)"),
        ("b.error * taylor.norm(a.polynomial) + lost", "lost"),
        ("reduce(np.minimum, corners) - tiny *", "reduce(np.minimum, corners) - 0 *"),
        ("reduce(np.maximum, corners) + tiny *", "reduce(np.maximum, corners) + 0 *"),
    ]),
    ("core/targets/superposition/composition.py", f"{ENCLOSURES} many_variables", [
        ("np.maximum(steepest - slope, slope - flattest) * reach + swing", "swing"),
        ("reach + swing + errors[k]", "reach + errors[k]"),
    ]),
    ("core/numerics/taylor_models.py", f"{ENCLOSURES} many_variables", [
        ("np.maximum(high - middle, middle - low) * UP", "np.maximum(high - middle, middle - low) / 2"),
    ]),
    ("core/targets/atlas.py", f"{ENCLOSURES} own_rounding or kinks", [
        ("taylor.shift_rounding(self.coefficients, self.format.work_eps)", "0"),
        ("(self.remainder + taylor", "(taylor"),
        ("(boxes.high[k] > side.ends)", "False"),
    ]),
    ("core/targets/envelope.py", f"{ENCLOSURES} envelopes or slopes", [
        ("doubt = (bend + ", "doubt = ("),
        ("32 * remainder / axis.radii[cell]", "8 * remainder / axis.radii[cell]"),
        ("np.where(smooth, 0, (high - low) * UP)", "0 * high"),
        ("np.abs(dense[:, 1:]).sum(axis=1) + remainder", "np.abs(dense[:, 1:]).sum(axis=1)"),
        ("np.abs(dense[:, 1:]).sum(axis=1) + remainder", "np.abs(dense[:, 1]) + remainder"),
        ("self._values.over(first + 1, last - 1)", "self._values.over(first + 1, first)"),
        ("np.maximum(-least, most) * distance", "most * distance"),
        ("self._totals[n] + self._slopes[n] * distance", "self._totals[n] / 4 + self._slopes[n] * distance / 4"),
        ("np.argsort(-steepness", "np.argsort(steepness"),
        (" * rough * UP", " * (rough > 0) * UP"),
    ]),
    ("core/targets/envelope.py", SEAMS, [
        ("swing + self._jumps.over(low, high)", "swing"),
        ("np.maximum(last + 1 - first, 0)", "(last >= first)"),
        ('np.searchsorted(edges, low, "left")', 'np.searchsorted(edges, low, "right")'),
        ('np.searchsorted(edges, high, "right") - 1', 'np.searchsorted(edges, high, "left") - 1'),
        ("np.maximum(within, at_edges)", "within"),
        ("np.append(oscillation, jump[jump > 0])", "np.append(oscillation, jump[jump > 0] / 2)"),
        ("(value - reach, value + reach)", "(value, value)"),
        ("distance == 0", "~(distance > 0)"),
    ]),
    ("core/targets/seams.py", SEAMS, [
        (" & ~np.isin(edges[1:-1], atlas.breaks)", ""),
        ("same & ~parted", "same"),
        ("np.maximum(into, out_of)", "into"),
        ("np.maximum(into, out_of)", "out_of"),
        ("np.where(smooth, b, ranges[0]), np.where(smooth, a, ranges[1])", "ranges[0], ranges[1]"),
        ("np.minimum(self.low, left_low)", "self.low"),
        ("np.maximum(self.high, left_high)", "self.high"),
        ("np.maximum(a[0] - b[1], b[0] - a[1])", "a[0] - b[1]"),
        ("np.maximum(a[0] - b[1], b[0] - a[1])", "b[0] - a[1]"),
    ]),
    ("core/check/relative.py", SEAMS, [
        ("moved + self._jumps.over(low, high)", "moved"),
        ("np.minimum(beside[:, :-1], beside[:, 1:]), smallest_in((seams.low, seams.high))", "6, 6"),
    ]),
    ("core/targets/domain.py", f"{DOMAINS} covering", [
        ("format.down(interval[0] ** 2)", "format.nearest(interval[0] ** 2)"),
        ("format.up(interval[1] ** 2)", "format.nearest(interval[1] ** 2)"),
        ("(format.nearest(a), format.nearest(b))", "(format.up(a), format.nearest(b))"),
        ("(format.nearest(a), format.nearest(b))", "(format.nearest(a), format.down(b))"),
        ("inner = format.nearest(real)", "pass"),
    ]),
    ("core/targets/kinds/many_variables.py", f"{DOMAINS} covering", [
        ("        _require_bounded_to_the_real_ends(statement, inward)\n", ""),
    ]),
    ("core/targets/rounded_radial.py", f"{DOMAINS} covering", [
        ("first * (1 - Fraction(self._relative))", "first"),
        ("straddles[0] | self._overflows", "self._overflows"),
    ]),
    ("core/targets/kinds/radial.py", f"{DOMAINS} between_two_floats", [("rational(low**2)", "rational(high**2)")]),
    ("core/targets/superposition/enclosures.py", f"{DOMAINS} not_shown", [
        ("    is_defined = self._is_defined(stage, span, rational(low), rational(high))", "    is_defined = True"),
    ]),
    ("core/targets/rounded_radial.py", f"{ENCLOSURES} rounded_radial", [
        ("return dimension * format.unit /", "return (dimension - 1) * format.unit /"),
        ("4 * dimension * format.tiny", "format.tiny / 2"),
        ("last * (1 + Fraction(self._relative))", "last"),
        ("(r + moved) * UP", "r * UP"),
    ]),
    ("core/targets/tables/interpolation_rules.py", TABLES, [
        ("defect + lower * np.roll(error, 1, 0) + ", "defect + "),
        (" + upper * np.roll(error, -1, 0)", ""),
        ("np.where(is_clipped, limit.radius,", "np.where(is_clipped, 0,"),
        ("> 2 * (estimate.radius + limit.radius)", "> 0"),
    ]),
    ("core/targets/tables/interpolants.py", TABLES, [
        ("balls.radius.sum(axis=tuple(range(1, d + 1)))", "0 * balls.radius.sum(axis=tuple(range(1, d + 1)))"),
        ("(np.abs(dense).sum(axis=0) + slack)", "(np.abs(dense[0]) + slack)"),
        ("0.5 if order == 1", "0.45 if order == 1"),
        ("omega / math.factorial(n)", "0.9 * omega / math.factorial(n)"),
        ("amplification[..., None] * remainder", "remainder"),
        ("total[..., None] + amplification", "0 * total[..., None] + amplification"),
        ("amplification * noise_of(spec, grid)", "noise_of(spec, grid)"),
    ]),
    ("core/formula/series.py", LIMITS, [
        ("point[1] + ball[2] * self.offset", "point[1]"),
        ("point[0] + slope * self.offset", "point[0] + slope * self.offset / 2"),
        ("self.side if value.shift % 2 else 1", "1"),
        ("self._tied = self.offset.is_zero()", "pass"),
        ("arb_series([self.offset, 1], prec=self.terms)", "arb_series([0, 1], prec=self.terms)"),
        ("touching=not (is_strict or self.punctured)", "touching=False"),
    ]),
    ("core/formula/leading_order.py", LIMITS, [
        ("(ZERO, edge.upper()) if excess > 0", "(ZERO, edge.upper() / 2) if excess > 0"),
        ("(edge.lower(), INF)", "(edge.lower(), edge.upper())"),
        ("raised(args[0].interval, node.data)", "tuple(end**node.data for end in args[0].interval)"),
        ("join(*defined)", "(join(*defined)[0], min(high for _, high in defined))"),
        ("join(*defined)", "(max(low for low, _ in defined), join(*defined)[1])"),
        ("low.union(high).union(ZERO)", "ZERO"),
        ("arb(-1 / _LOG_ORDER)", "arb(-1)"),
    ]),
    ("core/formula/plain_intervals.py", LIMITS, [("max(args[0][1], args[1][1])", "min(args[0][1], args[1][1])")]),
    ("core/numerics/intervals.py", "core/numerics/test_intervals", [
        ("max(high, negated(low))", "abs(high)"),
        ("max(ZERO, low, negated(high))", "min(abs(low), abs(high))"),
        ("exact_ends(a[0] + b[0])[0]", "exact_ends(a[0] + b[0])[1]"),
        ("for x in a for y in b", "for x, y in zip(a, b)"),
        ("(x > 0) == (y > 0)", "x > 0"),
        ("(1 / a[1]).lower()", "(1 / a[1]).upper()"),
        ("(1 / a[0]).upper()", "(1 / a[0]).lower()"),
        ("if not (a[0] >= 0 and a[1] > 0)", "if not a[1] > 0"),
    ]),
]
UNKILLABLE = [
    ("core/numerics/taylor.py", "variables * len(p) * eps * norm(p)", "a maximum is attained only where UP covers it"),
    ("core/targets/rounded_radial.py", "format.work_eps * inside.high[0]", "it only widens a search for a slope"),
]
# fmt: on
