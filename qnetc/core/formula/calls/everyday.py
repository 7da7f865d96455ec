"""The everyday operations, each defined by a formula in simpler ones, and how a call's arguments are matched."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from qnetc.core.formula import expr as ex
from qnetc.core.formula.angles import angle
from qnetc.core.formula.calls.whole_orders import binomial, factorial, spherical_jn, spherical_yn
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import COMPARISONS, MathOp
from qnetc.core.formula.ties import Signs, decide
from qnetc.core.spec import Syntax
from qnetc.core.spec.wording import quoted
from qnetc.errors import InputError


class Abbreviation(NamedTuple):
    """`parameters` may have defaults, as in `x loc=0`. Where the condition `needs` fails, there is no value."""

    names: str
    parameters: str
    formula: str | Callable[..., Expr]
    needs: str = "True"


def where(condition: Expr, value: Expr, otherwise: Expr) -> Expr:
    if condition.op in COMPARISONS and condition.args[0].op is MathOp.NUMBER:
        gap = condition.args[0].data
        return value if decide(condition, Signs(gap < 0, gap > 0, gap == 0)).may_hold else otherwise
    return value if condition == ex.TRUE else Expr(MathOp.IF, (condition, value, otherwise))


_NORMAL, _Z, _SPREAD = "x loc=0 scale=1", "((x - loc)/scale)", "scale > 0"
_LOG_PEAK = "lgamma((df + 1)/2) - lgamma(df/2) - log(pi*df)/2"
_GAMMA_ENDS = "(log({0}) + lgamma(a + 1))/a - 1, log(2*a - 2*log({1})) + 1/2"
_BETA_ENDS = "(log(y) - a - b - 1)/a, (a + b + 1 - log(1 - y))/b"
_STUDENT_END = "(log(4 + df) + 1 - log(p*(1 - p))/df)"


def _distribution(
    name: str, shapes: str, logpdf: str, cdf: str, sf: str, ppf: str, isf: str, support: str = "True"
) -> list[Abbreviation]:
    """The methods of one of SciPy's, from its standard form in z. A quantile is of the probability x."""
    formulas = {
        "pdf": f"where({support}, exp({logpdf})/scale, 0)",
        "logpdf": f"{logpdf} - log(scale)",
        "cdf": cdf,
        "sf": sf,
        "ppf": f"loc + scale*({ppf})",
        "isf": f"loc + scale*({isf})",
    }
    needs = " and ".join([_SPREAD, *(f"{shape} > 0" for shape in shapes.split())])
    texts = {method: re.sub(r"\bz\b", _Z, formula) for method, formula in formulas.items()}
    return [
        Abbreviation(f"{name}.{method}", f"x {shapes} loc=0 scale=1", text, needs) for method, text in texts.items()
    ]


# The first row of a name gives the order of its arguments. Later ones apply where some are left out.
# A prefix spares a formula the note on its meaning.
_ROWS = (
    Abbreviation("where", "condition x other", where),
    Abbreviation("logical_and", "condition second", "condition and second"),
    Abbreviation("logical_or", "condition second", "condition or second"),
    Abbreviation("logical_xor", "condition second", "(condition or second) and not (condition and second)"),
    Abbreviation("logical_not", "condition", "not condition"),
    Abbreviation("less lt", "x other", "x < other"),
    Abbreviation("less_equal le", "x other", "x <= other"),
    Abbreviation("greater gt", "x other", "x > other"),
    Abbreviation("greater_equal ge", "x other", "x >= other"),
    Abbreviation("equal eq", "x other", "x == other"),
    Abbreviation("not_equal ne", "x other", "x != other"),
    Abbreviation("clip clamp", "x min max", "Min(Max(x, min), max)"),
    Abbreviation("clip clamp clamp_min", "x min", "Max(x, min)"),
    Abbreviation("clip clamp clamp_max", "x max", "Min(x, max)"),
    Abbreviation("sign sgn", "x", "where(x < 0, -1, where(x > 0, 1, 0))"),
    Abbreviation("heaviside", "x values", "where(x < 0, 0, where(x > 0, 1, values))"),
    Abbreviation("heaviside", "x", "heaviside(x, 1/2)"),
    Abbreviation("floor", "x", ex.floor),
    Abbreviation("ceil ceiling", "x", "-floor(-x)"),
    Abbreviation("trunc fix", "x", "floor(Max(x, 0)) + ceil(Min(x, 0))"),
    # The first term steps up just after 1/2 + 2n, and the second at 3/2 + 2n: so a tie goes to the even side.
    Abbreviation("rint", "x", "ceil(x/2 - 1/4) + floor(x/2 + 1/4)"),
    Abbreviation("round around", "x decimals=0", "rint(x*10^decimals)/10^decimals", "decimals == floor(decimals)"),
    Abbreviation("roundf", "x", "where(x < 0, ceil(x - 1/2), floor(x + 1/2))"),  # C takes a tie away from zero
    Abbreviation("frac", "x", "x - floor(x)"),
    Abbreviation("signed_frac", "x", "x - trunc(x)"),
    Abbreviation("floor_divide", "x other", "floor(x/other)"),
    Abbreviation("mod remainder", "x other", "x - other*floor(x/other)"),
    Abbreviation("fmod", "x other", "x - other*trunc(x/other)"),
    Abbreviation("ieee_remainder", "x other", "x - other*rint(x/other)"),
    Abbreviation("hypot", "x other third", "sqrt(x^2 + other^2 + third^2)"),
    Abbreviation("hypot", "x other", "sqrt(x^2 + other^2)"),
    Abbreviation("atan2 arctan2", "y x", angle),
    Abbreviation("logaddexp", "x other", lambda a, b: _log_of_sum(*sorted((a, b), key=lambda u: bool(u.variables)))),
    Abbreviation("radians deg2rad", "x", "x*pi/180"),
    Abbreviation("degrees rad2deg", "x", "x*180/pi"),
    Abbreviation("exprel", "x", lambda x: ex.ONE if x == ex.ZERO else ex.call("expm1", x) / x),
    Abbreviation("xlogy", "x y", lambda x, y: x if x == ex.ZERO else x * ex.call("log", y)),
    Abbreviation("xlog1py", "x y", lambda x, y: x if x == ex.ZERO else x * _log1p_beside(x, y)),
    Abbreviation("betaln", "a b", "lgamma(a) + lgamma(b) - lgamma(a + b)"),
    Abbreviation("factorial", "n", factorial),
    Abbreviation("binomial", "n k", binomial),
    Abbreviation("spherical_jn", "n z", spherical_jn),
    Abbreviation("spherical_yn", "n z", spherical_yn),
    Abbreviation("gelu", "x approximate", "x*sigmoid(sqrt(8/pi)*(x + 0.044715*x^3))"),  # 1 + tanh u = 2σ(2u)
    Abbreviation("gelu", "x", "x*ndtr(x)"),
    Abbreviation("silu swish", "x", "x*sigmoid(x)"),
    Abbreviation("mish", "x", "x*tanh(softplus(x))"),
    Abbreviation("norm.pdf", _NORMAL, f"exp(-{_Z}^2/2)/(scale*sqrt(2*pi))", _SPREAD),
    Abbreviation("norm.logpdf", _NORMAL, f"-{_Z}^2/2 - log(scale*sqrt(2*pi))", _SPREAD),
    Abbreviation("norm.cdf", _NORMAL, f"ndtr({_Z})", _SPREAD),
    Abbreviation("norm.logcdf", _NORMAL, f"log_ndtr({_Z})", _SPREAD),
    Abbreviation("norm.sf", _NORMAL, f"ndtr(-{_Z})", _SPREAD),
    Abbreviation("norm.ppf", _NORMAL, "loc + scale*ndtri(x)", _SPREAD),
    Abbreviation("norm.isf", _NORMAL, "loc - scale*ndtri(x)", _SPREAD),
    # A quantile is solved for in a coordinate that straightens its tails. The ends follow from bounds on those tails.
    Abbreviation("gammaincinv", "a y", f"exp(solve(gammainc(a, exp(u)) == y, u, {_GAMMA_ENDS.format('y', '1 - y')}))"),
    Abbreviation(
        "gammainccinv", "a y", f"exp(solve(gammaincc(a, exp(u)) == y, u, {_GAMMA_ENDS.format('1 - y', 'y')}))"
    ),
    Abbreviation("betaincinv", "a b y", f"expit(solve(betainc(a, b, expit(u)) == y, u, {_BETA_ENDS}))"),
    Abbreviation("stdtrit", "df p", f"sinh(solve(stdtr(df, sinh(u)) == p, u, -{_STUDENT_END}, {_STUDENT_END}))"),
    *_distribution(
        "t",
        "df",
        f"{_LOG_PEAK} - (df + 1)/2*log1p(z^2/df)",
        "stdtr(df, z)",
        "stdtr(df, -z)",
        "stdtrit(df, x)",
        "-stdtrit(df, x)",
    ),
    *_distribution(
        "gamma",
        "a",
        "xlogy(a - 1, z) - z - lgamma(a)",
        "gammainc(a, Max(z, 0))",
        "gammaincc(a, Max(z, 0))",
        "gammaincinv(a, x)",
        "gammainccinv(a, x)",
        "z >= 0",
    ),
    *_distribution(
        "chi2",
        "df",
        "xlogy(df/2 - 1, z/2) - z/2 - lgamma(df/2) - log(2)",
        "gammainc(df/2, Max(z, 0)/2)",
        "gammaincc(df/2, Max(z, 0)/2)",
        "2*gammaincinv(df/2, x)",
        "2*gammainccinv(df/2, x)",
        "z >= 0",
    ),
    *_distribution(
        "beta",
        "a b",
        "xlogy(a - 1, z) + xlogy(b - 1, 1 - z) - betaln(a, b)",
        "betainc(a, b, clip(z, 0, 1))",
        "betainc(b, a, clip(1 - z, 0, 1))",
        "betaincinv(a, b, x)",
        "1 - betaincinv(b, a, x)",
        "z >= 0 and z <= 1",
    ),
)
EVERYDAY = {name: [row for row in _ROWS if name in row.names.split()] for row in _ROWS for name in row.names.split()}
CONDITION_PARAMETERS = ("condition", "second", "approximate")
_KEYWORDS = {"input": "x", "q": "x", "a_min": "min", "a_max": "max", "ndigits": "decimals"}
_OPEN_ENDS = {"min": -1, "max": 1}


def _log_of_sum(base: Expr, other: Expr) -> Expr:
    """log(eᵃ + eᵇ) = a + log(1 + eᵇ⁻ᵃ), in which nothing overflows."""
    return base + ex.call("softplus", other - base)


def _log1p_beside(factor: Expr, y: Expr) -> Expr:
    """A factor in the same variable may vanish at y = -1, and only the pole of log itself can cancel against that."""
    return (
        ex.call("log", ex.ONE + y) if len(y.variables) == 1 and factor.variables == y.variables else ex.call("log1p", y)
    )


def is_everyday(syntax: Syntax) -> bool:
    return syntax.op == "call" and syntax.name.lower() in EVERYDAY


def matched(call: Syntax, infinity: Callable[[Syntax], int]) -> tuple[Abbreviation, dict[str, Syntax]]:
    """The row that applies, and the argument for each of its parameters. `infinity` gives the sign of one, or 0."""
    rows = EVERYDAY[call.name.lower()]
    order = list(_defaults(rows[0], call))
    usage = "write " + " or ".join(f"{call.name}({', '.join(row.parameters.split())})" for row in rows)
    if len(call.args) > len(order):
        raise InputError(f"{call.name} cannot take {len(call.args)} arguments", call.place, usage)
    given: dict[str, Syntax | None] = {}
    for position, argument in zip(order, call.args, strict=False):
        name = _KEYWORDS.get(argument.name, argument.name) if argument.op == "keyword" else position
        if name not in order or name in given:
            cause = f"{call.name} is given {name} twice" if name in given else f"{call.name} has no {quoted(name)}"
            raise InputError(cause, argument.place, usage)
        given[name] = _meant(name, argument.args[0] if argument.op == "keyword" else argument, infinity)
    present = {name: argument for name, argument in given.items() if argument}
    for row in rows:
        arguments = _defaults(row, call) | present
        if len(arguments) == len(row.parameters.split()) and all(arguments.values()):
            return row, {name: argument for name, argument in arguments.items() if argument}
    raise InputError(f"{call.name} lacks an argument", call.place, usage)


def _defaults(row: Abbreviation, call: Syntax) -> dict[str, Syntax | None]:
    parts = (parameter.partition("=") for parameter in row.parameters.split())
    return {name: Syntax("number", call.place, value=Fraction(text)) if text else None for name, _, text in parts}


def _meant(parameter: str, argument: Syntax, infinity: Callable[[Syntax], int]) -> Syntax | None:
    """None for an argument that is as good as left out."""
    if argument.op == "omitted" or infinity(argument) == _OPEN_ENDS.get(parameter):
        return None
    if parameter != "approximate":
        return argument
    if (argument.op, argument.name) in (("text", "none"), ("name", "False")):
        return None
    if (argument.op, argument.name) in (("text", "tanh"), ("name", "True")):
        return Syntax("name", argument.place, name="True")
    raise InputError("approximate is 'tanh' or 'none'", argument.place)
