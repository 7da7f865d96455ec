"""Random formulas, each with the points at which it is likeliest to be got wrong."""

from fractions import Fraction

from mpmath import mp
from oracles.everyday import OPERATIONS
from oracles.functions import BY_NAME, ROWS
from oracles.trees import COMPARISONS, real

_VANISHING = ("sin", "tan", "expm1", "sinh", "tanh", "atan", "asinh", "erf", "j1")  # like u, near u = 0
_COMMON = ("sin", "cos", "exp", "atan", "tanh", "log", "sqrt", "erf")
_CIRCLE = [(Fraction(a, c), Fraction(b, c)) for a, b, c in [(7, 24, 25), (3, 4, 5), (12, 5, 13), (1, 0, 1), (0, 1, 1)]]
ALL_NAMES = [row.names.split()[0] for row in ROWS]


def tree(*parts):
    """A node whose plain numbers become nodes too."""
    return tuple(part if isinstance(part, str | tuple) else ("number", Fraction(part)) for part in parts)


def call(name, *args):
    return tree("call", name, *args)


class RandomFormula:
    """`landmarks` collects the zeros of whatever the formula divides by, compares or takes the root of."""

    def __init__(self, rng, box, names=ALL_NAMES):
        self.rng, self.box, self.names, self.landmarks = rng, box, names, []

    def variable(self):
        return ("variable", self.rng.randrange(len(self.box)))

    def constant(self):
        number = Fraction(self.rng.choice([1, 1, 2, 3, 5, -1, -3]), self.rng.choice([1, 1, 2, 3, 4, 10]))
        return self.rng.choice([*[("number", number)] * 4, ("pi",), ("E",)])

    def function(self, name, argument):
        row = BY_NAME[name]
        orders = self.rng.choice(row.orders) if row.orders else ()
        orders = orders if isinstance(orders, tuple) else (orders,)
        return call(name, argument, *orders) if row.leads else call(name, *orders, argument)

    def tame(self, depth):
        """Defined everywhere, and of modest size."""
        rng = self.rng
        if depth == 0:
            x = self.variable()
            return rng.choice([x, x, tree("+", x, self.constant()), tree("*", self.constant(), x)])
        a, kind = self.tame(depth - 1), rng.randrange(9)
        if kind < 2:
            return tree(rng.choice("+-*"), a, self.tame(rng.randrange(depth)))
        if kind == 2:
            return tree("*", self.constant(), tree("^", tree("+", a, self.constant()), rng.choice([2, 3])))
        if kind == 3:
            exponent = rng.choice([-1, -2, Fraction(1, 3), Fraction(-3, 2), call("cos", self.variable())])
            return tree("^", tree("+", 2, call("sin", a)), exponent)
        name = rng.choice(self.names if rng.random() < 0.8 else _COMMON)
        low, high = map(Fraction, BY_NAME[name].smooth)
        return self.function(name, tree("+", (low + high) / 2, tree("*", (high - low) / 2, call("tanh", a))))

    def _place(self, k):
        low, high = self.box[k]
        share = Fraction(self.rng.choice([0, 0, 12, 6, 6, 3, 9, 4, 8, 1]), 12)
        return self.rng.choice([low + (high - low) * share] * 3 + [x for x in (0, 1) if low <= x <= high])

    def switch(self):
        """(a, b), of which a - b changes sign at a landmark, or touches zero there."""
        rng, point = self.rng, [Fraction(self._place(k)) for k in range(len(self.box))]
        self.landmarks.append(point)
        if len(self.box) > 1 and rng.random() < 0.7:
            return self._curve(point)
        x = self.variable()
        at, forms = point[x[1]], [(x, point[x[1]])] * 3
        forms += [(tree("^", x, 2), at**2), (tree("*", 3, x), 3 * at), (call("exp", x), call("exp", at))]
        forms += [(call(rng.choice(_VANISHING), tree("/", tree("-", x, at), 4)), 0), (call("exp", tree("-", x, at)), 1)]
        if self.box[x[1]][0] >= 0:
            forms += [(call("sqrt", x), call("sqrt", at)), (call("log2", tree("+", x, 8 - at)), 3)] * 2
        if rng.random() < 0.1 and at > 0:
            with mp.workprec(4000):
                point[x[1]] = mp.sqrt(real(at))
            return tree(tree("^", x, 2), at)
        return tree(*rng.choice(forms))

    def _curve(self, point):
        x, y, (p, q) = ("variable", 0), ("variable", 1), point
        kind = self.rng.randrange(4)
        if kind == 0:
            self.landmarks += map(list, _CIRCLE)
            return tree(tree("+", tree("^", x, 2), tree("^", y, 2)), 1)
        if kind == 1:
            self.landmarks += [[p * n, q / n] for n in (2, Fraction(1, 2), Fraction(5, 7))]
            return tree(tree("*", x, y), p * q)
        slope = self.rng.choice([1, -1, 2])
        self.landmarks += [[p - slope * t, q + t] for t in (Fraction(n, 20) for n in (-7, -5, 3, 5))]
        return tree(tree("+", x, tree("*", slope, y)), p + slope * q)

    def zero(self):
        a, b = self.switch()
        return a if b == ("number", 0) else tree("-", a, b)

    def condition(self):
        rng = self.rng
        first = tree(rng.choice([*COMPARISONS, "<", "<=", ">", ">="]), *self.switch())
        if rng.random() < 0.2:
            return tree(rng.choice(["and", "or"]), first, self.condition())
        return tree("not", first) if rng.random() < 0.1 else first

    def limit(self, u=None):
        rng, u = self.rng, u or self.zero()
        size, square = call("abs", u), tree("^", u, 2)
        return rng.choice([
            tree("/", call(rng.choice(_VANISHING), u), u), tree("/", u, call("sinh", u)), tree("/", square, size),
            tree("*", u, call("log", size)), tree("/", tree("-", 1, call("cos", u)), square), tree("/", u, u),
            call("exp", tree("/", -1, square)), tree("^", size, size), tree("*", u, call("atan", tree("/", 1, u))),
            tree("*", u, call("log", u)), tree("*", u, call(rng.choice(["gamma", "cot", "csch", "digamma"]), u)),
        ])  # fmt: skip

    def jump(self):
        """At a point where it is undefined."""
        rng, u = self.rng, self.zero()
        size, inverse = rng.choice([call("abs", u), call("sqrt", tree("^", u, 2))]), tree("/", 1, u)
        return rng.choice([
            tree("/", u, size), tree("/", size, u), tree("/", call("sin", u), size), call("acot", u),
            call(rng.choice(["atan", "atan", "tanh", "sigmoid", "erf"]), inverse), tree("/", call("relu", u), u),
            tree("Min", 1, tree("Max", -1, inverse)),
        ])  # fmt: skip

    def kink(self, u=None):
        rng, u = self.rng, u or self.zero()
        twin = rng.choice([u, call("expm1", u), tree("-", call("exp", u), 1), call("sin", u), tree("*", -2, u)])
        return rng.choice([
            call("abs", u), call("relu", twin), tree("Max", u, twin), tree("Min", twin, 0), tree("Max", 0, twin),
            tree("*", u, call("abs", twin)), tree("if", tree(rng.choice(["<", "<="]), u, 0), twin, tree("*", 3, u)),
        ])  # fmt: skip

    def tie(self):
        """A slope where several parts have a kink at once."""
        u = self.zero()
        both = tree(self.rng.choice("++-"), self.kink(u), self.kink(u))
        return ("diff", self.rng.choice([both, both, call("exp", both), self.kink(both)]), self.variable()[1])

    def slope(self):
        return ("diff", self.rng.choice([self.limit, self.edge, self.pieces, self.everyday, lambda: self.tame(2)])(), 0)

    def pieces(self):
        def branch():
            return self.rng.choice([self.limit, self.limit, self.constant, self.edge, *[lambda: self.tame(1)] * 3])()

        return tree("if", self.condition(), branch(), branch())

    def guarded_limit(self):
        """A branch that needs its limit at the low end, under a condition that may be hard to decide there."""
        x = self.variable()
        u = tree("-", x, self.box[x[1]][0]) if self.box[x[1]][0] else x
        measure = self.rng.choice([call("sqrt", u), call("cbrt", u), tree("^", u, Fraction(3, 2)), self.limit(u), u])
        condition = tree(self.rng.choice(["<", "<=", ">"]), measure, self.rng.choice([1, Fraction(1, 2), 0]))
        return tree("if", condition, *self.rng.sample([self.limit(u), self.tame(0)], 2))

    def edge(self, name=None):
        """Any function, at an argument where it ends or breaks."""
        rng, u = self.rng, self.zero()
        name = name or rng.choice(self.names)
        reach = tree("/", rng.choice([u, u, call("abs", u), tree("^", u, 2)]), rng.choice([1, 8, 8, -8]))
        edge = rng.choice(BY_NAME[name].edges)
        value = self.function(name, tree("+", edge, reach) if edge else reach)
        return rng.choice([value, value, tree("*", u, value), call("atan", value)])

    def stretch(self):
        """Undefined on a part of the domain, in a way that simplifying would hide."""
        rng, u = self.rng, self.zero()
        flat = rng.choice([call("relu", u), tree("Min", u, 0), tree("-", u, u), tree("+", u, call("abs", u))])
        partial = rng.choice([call("log", u), call("sqrt", u), call("acosh", tree("+", 1, u)), tree("/", 1, flat)])
        return rng.choice([
            self.limit(flat), self.limit(flat), ("diff", partial, self.variable()[1]), tree("*", 0, partial),
            tree("-", partial, partial), tree("^", partial, rng.choice([0, 2])), call("exp", partial),
            tree("/", 1, tree("/", 1, flat)), tree("Max", call("tanh", partial), 2), tree("/", partial, partial),
            tree("if", tree("<", partial, 1), 1, self.tame(0)), call("cos", tree("*", flat, self.variable())),
        ])  # fmt: skip

    def hole(self):
        """Undefined in a small disc."""
        rng, square = self.rng, tree(0)[0]
        centre = [low + (high - low) * Fraction(rng.randrange(1, 100), 100) for low, high in self.box]
        self.landmarks.append(centre)
        for k, at in enumerate(centre):
            term = tree("^", tree("-", ("variable", k), at), 2)
            square = tree("+", square, term) if k else term
        inside = tree("-", square, Fraction(1, 10 ** rng.choice([3, 4, 6, 9, 12, 20])))
        return rng.choice([call("sqrt", inside), call("acosh", tree("+", 1, inside)), tree("^", inside, 1.5)])

    def everyday(self, names=None):
        """An everyday operation, with a tie or a step at a landmark."""
        rng, u = self.rng, self.zero()
        names = names or rng.choice(list(OPERATIONS))
        if "norm." in names:
            u = tree("+", 0.5, tree("/", call("tanh", u), 3))
        first = rng.choice([u, u, tree("+", u, 0.5), tree("*", 3, u)])
        others = [self.constant, self.constant, self.zero, lambda: self.tame(0)]
        count = OPERATIONS[names].__code__.co_argcount
        return ("everyday", names, first, *(rng.choice(others)() for _ in range(count - 1)))

    def with_name(self, name):
        """A formula that calls that function or everyday operation."""
        if name in OPERATIONS:
            return self.everyday(name)
        if self.rng.random() < 0.5:
            return self.edge(name)
        low, high = map(Fraction, BY_NAME[name].smooth)
        return self.function(name, tree("+", (low + high) / 2, tree("*", (high - low) / 2, call("sin", self.tame(0)))))

    def _of_one_variable(self):
        """The bound variable, and two plain functions of one input."""
        x = self.variable()
        forms = [x, x, tree("*", self.constant(), x), call("sin", x), tree("^", x, 2), call("abs", tree("-", x, 0.5))]
        return ("variable", len(self.box)), self.rng.choice(forms), self.rng.choice(forms)

    def solution(self):
        """Some of these have several solutions or none, or have theirs at an end or at a turning point."""
        rng, (s, u, v) = self.rng, self._of_one_variable()
        left = rng.choice([
            tree("^", s, 3), tree("+", tree("^", s, 3), s), call("sinh", s), tree("-", tree("^", s, 3), s),
            tree("-", s, tree("*", call("sin", s), tree("/", call("cos", v), 2))), tree("*", s, call("exp", s)),
            tree("if", tree("<", s, Fraction(1, 3)), s, tree("-", tree("*", 4, s), 1)), tree("*", s, call("abs", s)),
            tree("+", tree("*", 3, s), self.function(rng.choice(_VANISHING), tree("/", s, 8))),
        ])  # fmt: skip
        root = tree("solve", tree("-", left, u), *rng.choice([(-7, 7), (-7, 7), (0, 7), (-1, ("pi",))]))
        return rng.choice([root, root, root, ("diff", root, 0)])

    def integral(self):
        rng, (s, u, v) = self.rng, self._of_one_variable()
        inner = rng.choice([s, s, tree("*", s, v), tree("-", s, v)])
        body = rng.choice([
            call(rng.choice(["sin", "cos", "exp", "tanh", "erf", "sigmoid"]), inner), tree("/", call("sin", s), s),
            tree("/", 1, tree("+", 1, tree("^", inner, 2))), tree("*", call("sqrt", s), call("cos", inner)),
            tree("*", call("log", call("abs", s)), call("atan", inner)), tree("/", tree("^", s, 3), call("expm1", s)),
        ])  # fmt: skip
        return tree("integrate", body, *rng.choice([(0, u), (0, u), (u, 2), (0, 1), (v, u), (0, ("pi",))]))

    def rough(self):
        """One hard part, alone or within a larger formula."""
        rng = self.rng
        part = rng.choice([
            self.limit, self.jump, self.jump, self.kink, self.tie, self.slope, self.pieces, self.guarded_limit,
            self.edge, self.edge, self.stretch, self.hole, self.everyday, self.everyday, self.everyday,
            self.solution, self.integral,
        ])()  # fmt: skip
        kind = rng.randrange(8)
        if kind < 2:
            return tree(rng.choice("+*"), part, self.tame(rng.randrange(2)))
        if kind == 2:
            return call(rng.choice(["sin", "atan", "abs", "exp"]), part)
        return tree(rng.choice("+*"), part, rng.choice([self.limit, self.kink])()) if kind == 3 else part
