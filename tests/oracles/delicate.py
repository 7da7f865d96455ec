"""Random formulas whose meaning hangs on one point: a tie, a 0/0, or the end of a domain or of a bracket."""

from fractions import Fraction

from oracles.formulas import RandomFormula, call, tree

X, Y, BOUND = (("variable", k) for k in range(3))


class DelicateFormula(RandomFormula):
    def _step(self, u):
        """It jumps where u is zero, and most have a value there that neither side tends to."""
        rng, sign = self.rng, ("everyday", "sign sgn", u)
        return rng.choice([
            *[tree("if", tree(rng.choice(["<", "<=", ">", ">=", "==", "!="]), u, 0), 3, self.tame(0))] * 4,
            sign, tree("^", sign, 2), tree("everyday", "heaviside Heaviside", u, 0.25),
            ("everyday", rng.choice(["floor", "ceil ceiling"]), rng.choice([u, tree("*", -1, tree("^", u, 2))])),
        ])  # fmt: skip

    def step_by_limit(self):
        """A step at the very point where another part needs its limit."""
        rng, u = self.rng, self.zero()
        step, limit = self._step(u), self.limit(u)
        both = tree(rng.choice("++-*"), *rng.sample([step, limit], 2))
        return rng.choice([
            both, both, both, call(rng.choice(["sin", "exp", "abs"]), both), tree("Max", step, limit),
            tree("+", both, self.limit(u)), tree("*", call("cos", step), tree("+", 1, limit)),
            tree("/", limit, tree("+", 5, call("sin", step))), tree("+", self._step(tree("-", limit, 1)), step),
        ])  # fmt: skip

    def _line(self, k):
        """One input, less a float at which the two tie."""
        point = [low + (high - low) * Fraction(self.rng.choice([0, 1, 2, 2, 3, 4]), 4) for low, high in self.box]
        self.landmarks.append(point)
        return tree("-", ("variable", k), point[k]) if point[k] else ("variable", k)

    def _coupled(self, t, other):
        """A smooth function of t ≥ 0 and of a positive input, which does not separate. Most vanish with t."""
        kepler = tree("-", BOUND, tree("*", tree("/", other, 4), call("sin", BOUND)))
        cubic = tree("+", BOUND, tree("*", other, tree("^", BOUND, 3)))
        return self.rng.choice([
            tree("solve", tree("-", kepler, t), -3, 5), tree("solve", tree("-", cubic, t), -3, 5),
            tree("-", call("stdtr", tree("+", 2, other), t), 0.5), call("stdtr", tree("+", 2, other), t),
            tree("-", *(call("gammainc", tree("+", 1, other), x) for x in (tree("+", 2, t), 2))),
        ])  # fmt: skip

    def tied_slope(self):
        """In two inputs: the slope of a function that is put together from two halves. The second input is positive."""
        rng, u = self.rng, self._line(0)
        minus = tree("*", -1, u)
        below, above = (tree(rng.choice(signs), u, 0) for signs in (["<", "<="], [">", ">="]))
        sign = rng.choice([*[("everyday", "sign sgn", u)] * 2, tree("if", below, -1, 1), tree("if", above, 1, -1)])
        size = rng.choice([call("abs", u), call("abs", u), tree("Max", u, minus), tree("*", sign, u)])
        half = self._coupled(size, Y)
        whole = rng.choice([
            *[tree("*", sign, half)] * 3, tree("+", half, call("relu", minus)), tree("-", half, call("abs", u)),
            tree("if", rng.choice([below, above]), half, tree("*", -1, half)),
        ])  # fmt: skip
        if rng.random() < 0.2:  # along the line of the tie, where a step keeps its own value
            weight = tree("+", Y, tree("^", BOUND, 2))
            root = tree("solve", tree("-", tree("*", BOUND, weight), tree("+", 1, size)), -3, 5)
            return ("diff", tree("*", tree("+", sign, 0.5), root), 1)
        return ("diff", whole, 0)

    def _dip(self):
        """Positive but at a landmark, where it is a little above zero, or zero, or a little below."""
        rng = self.rng
        centre = [low + (high - low) * Fraction(rng.randrange(1, 100), 100) for low, high in self.box]
        self.landmarks.append(centre)
        u, v = (tree("-", ("variable", k), centre[k]) for k in (0, len(centre) - 1))
        depth = Fraction(rng.choice([1, 1, 1, 0, 0, -1]), 10 ** rng.choice([3, 6, 9, 12, 20, 30]))
        bowl = tree("+", tree("^", u, 2), tree("^", v, 2))
        valley = tree("+", tree("-", tree("^", u, 2), tree("*", 2, tree("*", u, v))), tree("^", v, 2))
        spike = call("exp", tree("*", -(10 ** rng.choice([4, 8, 12])), bowl))
        height, drop = rng.choice([
            (bowl, depth), (bowl, depth), (tree("-", 1, call("cos", tree("/", bowl, 8))), depth),
            (tree("+", call("abs", u), call("abs", v)), depth), (tree("-", call("cosh", u), call("cos", v)), depth),
            (valley, tree("*", depth, spike)), (valley, tree("/", depth, tree("+", 1, bowl))),
        ])  # fmt: skip
        return tree("-", height, drop)

    def touching(self):
        """An argument that comes to the end of its function's domain, and may pass it between any samples."""
        rng, dip = self.rng, self._dip()
        part = rng.choice([
            call("sqrt", dip), call("sqrt", dip), tree("^", dip, 1.5), call("acosh", tree("+", 1, dip)),
            call(rng.choice(["asin", "acos"]), tree("-", 1, tree("/", dip, 64))), tree("*", dip, call("log", dip)),
            tree("*", 0, call("sqrt", dip)), tree("^", call("sqrt", dip), 4),
        ])  # fmt: skip
        bound = ("variable", len(self.box))
        if len(self.box) == 2 and rng.random() < 0.15:
            return call("stdtr", tree("+", 3, Y), tree("+", X, tree("^", dip, 4.5)))
        if rng.random() < 0.1:  # no length between the limits, and an integrand that has no value there
            return tree("+", X, tree("integrate", call("sqrt", tree("-", bound, 9)), *[rng.choice([X, 1])] * 2))
        return part

    def solution_at_end(self):
        """Its solution has the sign of a dip, and so comes to the end 0 of its bracket, or passes it."""
        rng, s, dip = self.rng, ("variable", len(self.box)), self._dip()
        weight = tree("+", 2, self.variable()) if len(self.box) > 1 else 1
        left = rng.choice(
            [tree("+", s, tree("*", weight, tree("^", s, 3))), tree("+", s, call("sinh", tree("*", weight, s)))]
        )
        sign, ends = rng.choice([("-", (0, 3)), ("+", (-3, 0))])
        return tree("solve", tree(sign, left, dip), *ends)


class BrokenLine:
    """The equation g(y) == x on [0, 4], where g is made of rising lines that miss each other a little.

    A line may be so flat that a small jump beside it hides a second solution far away.
    """

    def __init__(self, rng):
        knots = [Fraction(k, 10) for k in (*sorted(rng.sample(range(5, 36), rng.choice([1, 1, 2, 3]))), 40)]
        self.lines, level = [], Fraction(0)
        for high in knots:
            low = self.lines[-1][1] if self.lines else Fraction(0)
            if 0 < low < high < 4 and rng.random() < 0.1:
                high = low + Fraction(1, 10 ** rng.choice([5, 7]))
            slope = Fraction(rng.randint(1, 5), 10 ** rng.choice([0, 0, 0, 3, 7, 9, 9]))
            jump = Fraction(rng.choice([-6, -3, -1, 0, 2]), 10 ** rng.choice([4, 7, 8, 10, 10, 12]))
            self.lines.append((low, high, level, slope))
            level += slope * (high - low) + jump
        self.comparison = rng.choice(["<", "<="])
        self.jumps = [  # the values on both sides of each
            (level + slope * (high - low), following[2])
            for (low, high, level, slope), following in zip(self.lines, self.lines[1:], strict=False)
        ]
        self.ends = sorted(level + slope * (b - a) / 2 for a, b, level, slope in (self.lines[0], self.lines[-1]))

    def text(self):
        branches = (
            f"({level} + {slope}*(y - {low}), {f'y {self.comparison} {high}' if high < 4 else True})"
            for low, high, level, slope in self.lines
        )
        return f"solve(Piecewise({', '.join(branches)}) == x, y, 0, 4)"

    def solutions(self, x):
        """Every y at which g - x is zero or changes sign."""
        found = [y for low, high, level, slope in self.lines if low <= (y := low + (x - level) / slope) <= high]
        return found + [
            line[1] for line, ends in zip(self.lines, self.jumps, strict=False) if min(ends) <= x <= max(ends)
        ]
