"""Formulas as trees, and what docs/formulas.md says that they mean, in mpmath alone.

A tree is a tuple: ("number", fraction), ("variable", k), ("pi",), ("E",), ("undeclared", name), (operator, a, b),
("call", name, *order, argument), ("everyday", names, *arguments), ("if", condition, a, b) or ("diff", a, k); or
("solve" or "integrate", body, low, high), whose body has one more variable.
"""

import operator
from fractions import Fraction

from mpmath import mp
from mpmath.libmp import NoConvergence
from oracles.everyday import OPERATIONS
from oracles.functions import BY_NAME

COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
STRETCH, POLE = "undefined on a stretch", "unbounded"
_GUARD_BITS = 24  # what is left of a cancellation, below which it counts as exact
_GRID, _QUADRATURE_BITS = 17, 72
_LARGEST_ARGUMENT = 2**400
_WHOLE = ("diff", "solve", "integrate")  # their parts are not evaluated at the point itself
_CONDITIONS = (*COMPARISONS, "and", "or", "not")
_SIMPLE = 120  # the denominator of the limits that a step is likely to meet


class UndefinedError(Exception):
    pass


class UnsureError(Exception):
    """mpmath cannot tell."""


def real(x):
    return mp.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else mp.mpf(x)


def _is_noise(x, size):
    return abs(x) <= mp.ldexp(size, _GUARD_BITS - mp.prec)


def _sum(a, b):
    return mp.zero if _is_noise(a + b, abs(a)) else a + b


def _apply(function, *args):
    if abs(args[-1]) > _LARGEST_ARGUMENT and function not in (mp.atan, mp.log, mp.tanh, mp.exp):
        raise UnsureError
    if abs(args[-1]) > 2**20000:
        raise UnsureError
    try:
        y = mp.mpmathify(function(*args))
    except (ZeroDivisionError, ValueError) as error:
        raise (
            UndefinedError if not str(error) or "pole" in str(error) or "real" in str(error) else UnsureError
        ) from None
    except (NoConvergence, OverflowError):
        raise UnsureError from None
    if y.imag or not mp.isfinite(y):
        raise UndefinedError
    return y.real


def _call(name, *args):
    x = args[-1]
    if abs(x) < 100 and _is_noise(x - mp.nint(x), abs(x)):
        x = mp.nint(x)
    y = _apply(BY_NAME[name].value, *args[:-1], x)
    return mp.zero if name in ("sin", "cos", "tan") and _is_noise(y, min(abs(x), 100)) else y


def _step(x, bits):
    """Small beside x, and so beside its distance from a break at 0."""
    return mp.ldexp(min(abs(x), 1) or 1, -bits)


def _moved(point, k, by):
    return [x + by * (i == k) for i, x in enumerate(point)]


def _solution(f, low, high):
    """From the signs on a grid, which must show one zero."""
    grid = mp.linspace(low, high, _GRID)
    signs = [mp.sign(f(y)) for y in grid]
    brackets = [(a, b) for a, b, u, v in zip(grid, grid[1:], signs, signs[1:], strict=False) if u * v < 0]
    if len(brackets) + signs.count(0) != 1:
        raise UndefinedError
    if not brackets:
        return grid[signs.index(0)]
    y = mp.findroot(f, brackets[0], solver="anderson", verify=False, maxsteps=60, tol=mp.eps * 2**20)
    if f(y - _step(y, mp.prec - 40)) * f(y + _step(y, mp.prec - 40)) > 0:
        raise UnsureError
    return y


def _integral(f, low, high):
    with mp.workprec(_QUADRATURE_BITS):
        value, error = mp.quad(f, [low, *[0] * (low * high < 0), high], error=True, maxdegree=5)
    if error > 2.0**-63:
        raise UnsureError
    return value


def evaluate(tree, point, side):
    """With no limits taken. `diff` is the slope on the given side, 1 or -1."""

    def of(part):
        return evaluate(part, point, side)

    match tree:
        case ("number", value):
            return real(value)
        case ("variable", k):
            return point[k]
        case ("pi",):
            return +mp.pi
        case ("E",):
            return +mp.e
        case ("undeclared", _):
            raise UndefinedError
        case ("+", a, b):
            return _sum(of(a), of(b))
        case ("-", a, b):
            return _sum(of(a), -of(b))
        case ("*", a, b):
            return of(a) * of(b)
        case ("/", a, b):
            return of(a) * _apply(lambda x: 1 / x, mp.sign(divisor := of(b))) / abs(divisor)
        case ("^", a, ("number", Fraction() as n)):
            return _apply(lambda x: x ** (int(n) if n.denominator == 1 else real(n)), of(a))
        case ("^", a, b):
            return _apply(mp.exp, of(b) * _apply(mp.log, of(a)))
        case ("Max" | "Min" as op, a, b):
            return (max if op == "Max" else min)(of(a), of(b))
        case ("call", name, *args):
            return _call(name, *map(of, args))
        case ("everyday", names, *args):
            values = list(map(of, args))
            is_exempt = "atan2" in names and len(point) > 1 and 0 < sum(map(abs, values)) < 1e-30
            if is_exempt or max(map(abs, values)) > _LARGEST_ARGUMENT:
                raise UnsureError
            return _apply(OPERATIONS[names], *values)
        case ("if", condition, a, b):
            return of(a if of(condition) else b)
        case ("and" | "or" as op, a, b):
            return (all if op == "and" else any)(map(of, (a, b)))
        case ("not", a):
            return not of(a)
        case ("solve" | "integrate" as op, body, low, high):
            find = _solution if op == "solve" else _integral
            body = _with_fixed_parts(body, point, side)
            return find(lambda s: evaluate(body, [*point, s], side), of(low), of(high))
        case ("diff", a, k):
            h = side * _step(point[k], mp.prec // 2)
            with mp.workprec(mp.prec * 3):  # beside a 0/0 of order n, n steps of digits cancel
                near, far = (evaluate(a, _moved(point, k, n * h), side) for n in (1, 2))
                return (far - near) / h
    return COMPARISONS[tree[0]](_sum(of(tree[1]), -of(tree[2])), 0)


def _defined(tree, point, side):
    try:
        return evaluate(tree, point, side)
    except UndefinedError:
        return None


def _with_fixed_parts(body, point, side):
    """The parts that do not read the bound variable are computed once, and not at each of its values."""
    if body[0] in (*_WHOLE, "number"):
        return body
    is_fixed = body[0] not in _CONDITIONS and all(k < len(point) for k in _variables(body))
    if is_fixed and (value := _defined(body, point, side)) is not None:
        return "number", value
    return tuple(_with_fixed_parts(part, point, side) if isinstance(part, tuple) else part for part in body)


def _branches_taken(tree, point, side):
    """The tree with each Piecewise cut down to its branch at the point: it is that branch whose limit counts."""
    if tree[0] == "if" and (holds := _defined(tree[1], point, side)) is not None:
        return _branches_taken(tree[2 if holds else 3], point, side)
    if tree[0] in _WHOLE:
        return tree
    return tuple(_branches_taken(part, point, side) if isinstance(part, tuple) else part for part in tree)


def _approach(tree, point, direction, side):
    """Values at two points, of which the second is far nearer. None stands for no value."""
    steps = (min(_step(x, mp.prec // n) for x in point) for n in (8, 4))
    return [_beside(tree, [x + d * h for x, d in zip(point, direction, strict=True)], side) for h in steps]


def _beside(tree, point, side):
    """Beside a 0/0 of high order all digits cancel, so a zero must stand at a higher precision too."""
    if (y := _defined(tree, point, side)) != 0:
        return y
    with mp.workprec(4 * mp.prec):
        return _defined(tree, point, side)


def _inward(point, box):
    """Directions that stay in the box. They are askew, so as not to follow a line on which a formula breaks."""
    directions = [()]
    for k, (x, (low, high)) in enumerate(zip(point, box, strict=True)):
        signs = [-1] * (x > low) + [1] * (x < high)
        directions = [(*d, sign / mp.cbrt(1 + k)) for d in directions for sign in signs]
    return directions


def _with_ties(tree, point, directions):
    """A comparison of two sides that have no value, but the same limit, is a tie."""
    if tree[0] in _WHOLE:
        return tree
    tree = tuple(_with_ties(part, point, directions) if isinstance(part, tuple) else part for part in tree)
    if tree[0] in COMPARISONS and _defined(gap := ("-", *tree[1:]), point, 1) is None:
        nearest = [_approach(gap, point, direction, 1)[1] for direction in directions]
        if all(y is not None and abs(y) < mp.ldexp(1, -mp.prec // 16) for y in nearest):
            return tree[0], ("number", 0), ("number", 0)
    return tree


def _variables(tree):
    parts = [part for part in tree if isinstance(part, tuple)]
    return {tree[1]} if tree[0] == "variable" else set().union(*map(_variables, parts))


def _breaks_in_a_computed_quantity(tree, point):
    """Whether an innermost part that has no value depends on several variables."""
    if tree[0] in ("solve", "integrate"):
        return False
    parts = [part for part in tree if isinstance(part, tuple) and _defined(part, point, 1) is None]
    return any(_breaks_in_a_computed_quantity(part, point) for part in parts) if parts else len(_variables(tree)) > 1


def _limit(tree, point, directions):
    """[the limit] if it is the same from all these directions, else []; or POLE."""
    limits = []
    for direction in directions:
        far, near = _approach(tree, point, direction, 1)
        if far is None or near is None:
            continue
        if abs(near) > 1.5 * abs(far) > 1:
            return POLE
        limits += [far, near]
    if not limits or (spread := max(limits) - min(limits)) >= mp.ldexp(1, -mp.prec // 32):
        return []
    simple = mp.nint(limits[1] * _SIMPLE) / _SIMPLE
    return [simple if abs(simple - limits[1]) <= spread else limits[1]]


def _with_limits(tree, point, directions):
    """Each smallest part that has no value, but has a finite limit, becomes that number."""
    if _defined(tree, point, 1) is not None:
        return tree
    if tree[0] == "if" and (holds := _defined(_with_limits(tree[1], point, directions), point, 1)) is not None:
        return _with_limits(tree[2 if holds else 3], point, directions)
    if tree[0] not in _WHOLE:
        filled = tuple(_with_limits(part, point, directions) if isinstance(part, tuple) else part for part in tree)
        if tree[0] in _CONDITIONS or _defined(filled, point, 1) is not None:
            return filled
    found = _limit(_branches_taken(tree, point, 1), point, directions)
    return ("number", found[0]) if found and found != POLE else tree


def _filled_value(tree, point, directions):
    """As `_limit`, but a step or a branch beside a part that needs a limit keeps its own value."""
    value = _defined(_with_limits(tree, point, directions), point, 1)
    return _limit(tree, point, directions) if value is None else [value]


def _has_slope(tree):
    return tree[0] == "diff" or any(_has_slope(part) for part in tree if isinstance(part, tuple))


def meaning(tree, point, box):
    """The values that the formula may have at a point of a box, or STRETCH, or POLE.

    There are two values at a kink under `diff`. There is none at a jump that is itself undefined. On the box's edge,
    a jump in a computed quantity has either limit, since the quantity may pass it elsewhere in the box.
    """
    sides, directions = (1, -1) if _has_slope(tree) else (1,), _inward(point, box)
    values = [y for side in sides if (y := _defined(tree, point, side)) is not None]
    if values:
        return values
    if any(_approach(tree, point, direction, 1) == [None, None] for direction in directions):
        return STRETCH
    tied = _with_ties(tree, point, directions)
    if tied != tree:
        return meaning(tied, point, box)
    taken = _branches_taken(tree, point, 1)
    found = _filled_value(taken, point, directions)
    if found and found != POLE and _breaks_in_a_computed_quantity(taken, point):
        for direction in set(_inward(point, [(-mp.inf, mp.inf)] * len(box))) - set(directions):
            found += [] if (beyond := _filled_value(taken, point, [direction])) == POLE else beyond
    return found
