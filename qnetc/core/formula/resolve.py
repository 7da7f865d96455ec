"""From parsed formulas to the normal form: names are looked up, and errors get their place."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field

from flint import fmpq_poly

from qnetc.core.formula import expr as ex
from qnetc.core.formula.calls.everyday import CONDITION_PARAMETERS, EVERYDAY, is_everyday, matched, where
from qnetc.core.formula.calls.operations import FAMILIES, function_call, maximum, whole_number
from qnetc.core.formula.calls.special_calls import SPECIAL_CALLS
from qnetc.core.formula.definition_nodes import Definition, define
from qnetc.core.formula.definitions.kinds import enclosure_of
from qnetc.core.formula.definitions.kinks import Part, between_kinks
from qnetc.core.formula.derivative import differentiate, has_moving_jump
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.functions import FUNCTIONS, SPELLED_OUT
from qnetc.core.formula.math_ops import CONDITIONS, MathOp
from qnetc.core.formula.operators import E, operate, power_of
from qnetc.core.formula.row_formulas import parsed
from qnetc.core.progress import announce
from qnetc.core.spec import Syntax, limits
from qnetc.core.spec.binders import INDEXED, Binder, is_binder, read_binder
from qnetc.core.spec.misspellings import meant_by
from qnetc.core.spec.parser import bound_names, walk
from qnetc.core.spec.unsupported import hint_for_call, hint_for_name
from qnetc.errors import InputError, Place

_TABLE = {name: function for function in FUNCTIONS.values() for name in (function.name, *function.aliases)}
del _TABLE["power"]  # it is written x^n
_SYNONYMS = {
    "fabs": "abs", "absolute": "abs", "maximum": "max", "fmax": "max", "minimum": "min", "fmin": "min",
    "derivative": "diff", "eval_chebyt": "chebyshevt", "chebyshev_polynomial_t": "chebyshevt",
    "eval_chebyu": "chebyshevu", "eval_legendre": "legendre", "eval_hermite": "hermite", "power": "pow",
}  # fmt: skip
_OWN = ("abs", "relu", "Max", "Min", "Piecewise", "diff", "pow", "solve", "integrate")
_INFINITIES = ("inf", "infinity", "oo")
_MOST_BINDERS = 3
_CONSTANTS = {"pi": ex.PI, "Pi": ex.PI, "PI": ex.PI, "M_PI": ex.PI, "E": E, "e": E, "True": ex.TRUE, "true": ex.TRUE}
_SPARE_VARIABLES = 1_000_000  # more than a spec has inputs, or a function has arguments

Tables = Mapping[str, Callable[[list[Expr]], Expr]]  # each gives its value at some arguments


@dataclass
class _Expansions:
    """The work of writing out sums, products and `let` functions, which all the scopes of a spec share."""

    nodes: int = 0
    calls: dict[tuple[object, ...], Expr] = field(default_factory=dict)


class Scope:
    """The variables, `let` names and tables that a spec's formulas may use."""

    def __init__(self, names: Mapping[str, Expr], tables: Tables | None = None) -> None:
        self.names, self._tables = dict(names), tables or {}
        self._resolved: dict[Syntax, Expr] = {}
        self._templates: dict[str, Syntax] = {}  # the `let` formulas that use a bound name, and so wait for it
        self._binders: tuple[Binder, ...] = ()  # around this scope, of which the k-th binds the variable -1 - k
        self._hidden: frozenset[int] = frozenset()  # the variables whose names they took
        self._functions: dict[str, tuple[Syntax, Scope]] = {}  # under `let`, each with the scope that its body sees
        self._expansions, self._depth = _Expansions(), 0

    @classmethod
    def of(
        cls,
        variables: Sequence[str],
        let: Mapping[str, Syntax],
        formulas: Sequence[Syntax] = (),
        tables: Tables | None = None,
    ) -> "Scope":
        scope = cls({name: ex.variable(k) for k, name in enumerate(variables)}, tables)
        awaited = set().union(*map(bound_names, [*let.values(), *formulas])).difference(variables, let)
        for count, (name, formula) in enumerate(let.items(), 1):
            if count % 256 == 0:
                announce("reading the names under let")
            if formula.op == "function":
                scope._functions[name] = formula, scope
            elif awaited and any(node.op == "name" and node.name in awaited for node in walk(formula)):
                scope._templates[name] = formula
                awaited.add(name)
            else:
                scope.names[name] = scope._any(formula)
        return scope

    def value(self, syntax: Syntax) -> Expr:
        result = self._any(syntax)
        if result.op in CONDITIONS:
            raise InputError(
                "a condition stands where a value is needed", syntax.place, "conditions go in Piecewise or where"
            )
        return result

    def constant(self, syntax: Syntax) -> Expr:
        result = self.value(syntax)
        if result.variables:
            raise InputError("a constant is needed here, but this depends on a variable", syntax.place)
        return result

    def _condition(self, syntax: Syntax) -> Expr:
        result = self._any(syntax)
        if result.op not in CONDITIONS:
            raise InputError("a condition is needed here", syntax.place, "write a comparison such as x < 0, or True")
        return result

    def _any(self, root: Syntax) -> Expr:
        """Arguments are resolved first and remembered, so that a deep formula needs no deep recursion."""
        pending = [(root, False)]
        while pending:
            syntax, ready = pending.pop()
            if ready and (syntax.op != "tuple" or syntax is root):
                self._resolved[syntax] = self._resolve(syntax)
                self._expansions.nodes += self._depth > 0
            elif not ready and syntax not in self._resolved:
                args = () if is_binder(syntax) else syntax.args  # those have a scope of their own
                if syntax.op == "call" and hint_for_call(syntax.name):  # the call is at fault, and not its arguments
                    args = ()
                if is_everyday(syntax):
                    args = tuple(matched(syntax, self._infinity)[1].values())
                if syntax.op == "name" and syntax.name in self._templates:
                    args = (self._templates[syntax.name],)
                pending += [(syntax, True), *((arg, False) for arg in reversed(args))]
        return self._resolved[root]

    def _resolve(self, syntax: Syntax) -> Expr:
        try:
            if syntax.op == "number":
                return ex.number(syntax.value)
            if syntax.op == "name":
                return self._name(syntax.name, syntax.place)
            if syntax.op == "builtin":
                return _builtin(syntax.name)
            if is_binder(syntax):
                binder = read_binder(syntax)
                return self._indexed(binder) if binder.op in INDEXED else self._defined(binder)
            if is_everyday(syntax):
                return self._everyday(syntax)
            if syntax.op in ("keyword", "text", "omitted"):
                raise InputError("this function takes only values, by position", hint="== compares")
            if syntax.op == "call":
                return self._call(syntax.name, syntax.args)
            if syntax.op == "table" and syntax.name in self._functions:
                return self._applied(syntax.name, list(map(self._any, syntax.args)))
            if syntax.op == "table":
                return self._tables[syntax.name](list(map(self.value, syntax.args)))
            if syntax.op == "tuple":
                raise InputError("a list in parentheses belongs only in Piecewise", hint="decimals take a point")
            read = self._condition if syntax.op in ("and", "or", "not") else self.value
            return operate(syntax.op, list(map(read, syntax.args)))
        except InputError as error:
            error.place = error.place or syntax.place
            raise

    def _everyday(self, call: Syntax) -> Expr:
        row, arguments = matched(call, self._infinity)
        values = {k: (self._condition if k in CONDITION_PARAMETERS else self.value)(v) for k, v in arguments.items()}
        inner = Scope(values)
        inner._binders = self._binders  # so that a variable which the formula binds is none of the arguments'
        try:
            needed = inner._any(parsed(row.needs))
            if where(needed, ex.ONE, ex.ZERO) == ex.ZERO:
                raise InputError(f"{call.name} needs {row.needs}")
            result = row.formula(*values.values()) if callable(row.formula) else inner._any(parsed(row.formula))
        except InputError as error:
            error.place = call.place
            raise
        return where(needed, result, ex.UNDEFINED)

    def _inner(self, names: Mapping[str, Expr]) -> "Scope":
        inner = copy(self)
        inner.names, inner._resolved = dict(names), {}
        return inner

    def _expanded(self, names: Mapping[str, Expr]) -> "Scope":
        """The scope of one term of a sum, or of one call of a `let` function."""
        if self._depth == limits.EXPANSION_DEPTH:
            raise InputError(f"sums, products and `let` functions pass their nesting limit of {self._depth}")
        if self._expansions.nodes > limits.EXPANDED_NODES:
            cause = f"written out, the sums, products and `let` functions pass the limit of {limits.EXPANDED_NODES:,}"
            raise InputError(f"{cause} operations")
        inner = self._inner(names)
        inner._depth += 1
        return inner

    def _indexed(self, binder: Binder) -> Expr:
        if binder.name in self.names or binder.name in self._templates:
            raise InputError(f"the index '{binder.name}' is also a variable or a `let` name", hint="rename one of them")
        if any(map(self._infinity, (binder.low, binder.high))):
            raise InputError(f"a {binder.op} needs finite ends", hint="stop at a term that is well below the tolerance")
        ends = [self.constant(end) for end in (binder.low, binder.high)]
        if any(end.op is not MathOp.NUMBER or end.data.q != 1 for end in ends):
            raise InputError(f"the ends of a {binder.op} must be whole numbers")
        first, last = (int(end.data.p) for end in ends)
        if last < first - 1:  # SymPy gives such a sum a negative sign, and others call it empty
            raise InputError(f"the last index of this {binder.op} lies below the first", hint="exchange the ends")
        if last - first >= limits.TERMS:
            raise InputError(f"this {binder.op} passes the limit of {limits.TERMS:,} terms")
        used = self._used_by(binder.body)
        terms = [self._expanded(used | {binder.name: ex.number(n)}).value(binder.body) for n in range(first, last + 1)]
        return ex.add(terms) if binder.op == "sum" else ex.multiply(terms)

    def _used_by(self, body: Syntax) -> dict[str, Expr]:
        """The names that it may read, so that a term costs no copy of a long `let`."""
        written = {node.name for node in walk(body)}
        if not written.isdisjoint(self._templates):
            return self.names
        return {name: self.names[name] for name in written if name in self.names}

    def _applied(self, name: str, values: list[Expr]) -> Expr:
        function, home = self._functions[name]
        *parameters, body = function.args
        if len(values) != len(parameters):
            raise InputError(f"{name} takes {len(parameters)} argument{'s' * (len(parameters) > 1)}, not {len(values)}")
        key = (name, len(self._binders), self._hidden, *values)
        if key in self._expansions.calls:
            return self._expansions.calls[key]
        arguments = {parameter.name: value for parameter, value in zip(parameters, values, strict=True)}
        # diff sees each argument as a variable of its own, whose value is put in afterwards.
        slopes = [node for node in walk(body) if node.op == "call" and node.name.lower() in ("diff", "derivative")]
        along = {node.name for slope in slopes for step in slope.args[1:2] for node in walk(step)}
        later = {}
        for k, (own, value) in enumerate(arguments.items()):
            if slopes and value.op not in CONDITIONS and (value.variables or own in along):
                arguments[own] = ex.variable(_SPARE_VARIABLES * (self._depth + 1) + k)
                later[arguments[own]] = value
        outer = self._expanded({})  # in which no argument hides a name
        outer.names, outer._templates = home.names, home._templates
        free = {node.name: node for node in walk(body) if node.op == "name" and node.name not in arguments}
        seen = {own: outer._any(node) for own, node in free.items() if own in home.names or own in home._templates}
        inner = self._expanded(seen | arguments)
        inner._templates = {}
        result = inner._any(body)
        self._expansions.calls[key] = result = ex.substitute([result], later)[0] if later else result
        return result

    def _defined(self, binder: Binder) -> Expr:
        if len(self._binders) == _MOST_BINDERS:
            raise InputError(f"solve and integrate pass their nesting limit of {_MOST_BINDERS}")
        hidden = self.names.get(binder.name)
        if binder.name in self._templates or (hidden and hidden.op is not MathOp.VARIABLE):
            raise InputError(f"'{binder.name}' is both a `let` name and a bound variable", hint="rename one of them")
        bound = ex.variable(-1 - len(self._binders))  # no input has such a number
        inner = self._inner(self.names | {binder.name: bound})
        inner._binders = (*self._binders, binder)
        inner._hidden = self._hidden | (hidden.variables if hidden else frozenset())
        if binder.op == "solve":
            equation = inner._any(binder.body)
            if equation.op in CONDITIONS and equation.op is not MathOp.EQUAL:
                raise InputError("solve needs one equation", binder.body.place, "write left == right")
            if bound.data not in equation.variables:
                raise InputError(f"the equation does not hold its unknown '{binder.name}'", binder.body.place)
            if any(map(self._infinity, (binder.low, binder.high))):
                raise InputError("solve needs finite ends", hint="give two numbers between which the solution lies")
            body = equation.args[0] if equation.op is MathOp.EQUAL else equation
            written = Definition(body, self.value(binder.low), self.value(binder.high), binder.name, enclosure_of)
            return define(MathOp.SOLVE, written, bound)
        sides = self._infinity(binder.low), self._infinity(binder.high)
        if sides[0] == sides[1] != 0:
            raise InputError("both limits of the integral are the same infinity")
        ends = [None if side else self.value(end) for side, end in zip(sides, (binder.low, binder.high), strict=True)]
        way = -1 if sides[0] > sides[1] else 1
        low, high = ends[::way]
        whole = Part(inner.value(binder.body), low, high)
        parts = [whole] if low and low == high else between_kinks(whole, bound)
        sides_of_kinks = (Definition(*part, binder.name, enclosure_of, len(parts) > 1) for part in parts)
        return ex.number(way) * ex.add(define(MathOp.INTEGRAL, part, bound) for part in sides_of_kinks)

    def _infinity(self, syntax: Syntax) -> int:
        """The sign of an infinity, and 0 for anything else."""
        if syntax.op == "neg":
            return -self._infinity(syntax.args[0]) if syntax.args[0].op != "neg" else 0
        is_free = syntax.op == "builtin" or (syntax.op == "name" and syntax.name not in self.names | self._templates)
        return int(is_free and syntax.name.lower() in _INFINITIES)

    def _name(self, name: str, place: Place) -> Expr:
        if self._hidden and (name in self._templates or self.names.get(name, ex.ZERO).variables & self._hidden):
            cause = f"'{name}' is ambiguous here, since solve or integrate takes the name of another variable"
            raise InputError(cause, hint="give the bound variable a name of its own")
        if name in self._templates:
            return self._any(self._templates[name])
        if name in self._functions and name not in self.names:
            raise InputError(f"'{name}' is a function and has no argument", hint=f"write {name}(...)")
        if name in self._tables and name not in self.names:
            raise InputError(f"'{name}' is a table and has no argument", hint=f"write {name}(x)")
        if name in self.names or name in _CONSTANTS:
            return self.names.get(name) or _CONSTANTS[name]
        if name.lower() in _TABLE or name.lower() in SPELLED_OUT or name.lower() in EVERYDAY:
            is_raised = place.excerpt[place.column - 1 + len(name) :].startswith(("^", "**", "²", "³"))
            hint = f"write {name}(x)" + "^2, with the power after the argument" * is_raised
            raise InputError(f"'{name}' is a function and has no argument", hint=hint)
        close = meant_by(name, [*self.names, "pi"])
        hint = f"add '{name}' to domain, or define it under let"
        if len(name) > 1 and all(letter in self.names for letter in name):
            close = "*".join(name)
        if not close and (foreign := hint_for_name(name, place)):
            hint = f"{foreign}. If the name is your own, {hint}"
        raise InputError(f"unknown name '{name}'", hint=f"did you mean {close}? Otherwise {hint}" if close else hint)

    def _call(self, written: str, args: tuple[Syntax, ...]) -> Expr:
        name = _SYNONYMS.get(written.lower(), written.lower())

        def values(count: int) -> list[Expr]:
            if len(args) != count:
                raise InputError(f"{written} takes {count} argument{'s' * (count > 1)}, not {len(args)}")
            return list(map(self.value, args))

        if name == "piecewise":
            return self._piecewise(args)
        if name == "diff":
            return self._diff(args)
        if name in ("max", "min"):
            terms = values(max(len(args), 2))
            return maximum(terms) if name == "max" else -maximum([-term for term in terms])
        if name in ("abs", "relu"):
            return Expr(MathOp.ABS, tuple(values(1))) if name == "abs" else maximum([ex.ZERO, *values(1)])
        if name == "pow":
            return power_of(*values(2))
        if name == "log" and len(args) == 2:
            argument, base = values(2)
            return ex.call("log", argument) / ex.call("log", base)
        if name == "lambertw" and len(args) == 2:
            argument, branch = values(2)
            if branch not in (ex.ZERO, -ex.ONE):
                raise InputError(f"only the branches 0 and -1 of {written} are real", hint=f"write {written}(x, -1)")
            return ex.call(name if branch == ex.ZERO else "lambertw_lower", argument)
        if name in FAMILIES:
            n, argument = values(2)
            return ex.polynomial(fmpq_poly(FAMILIES[name](whole_number(n, ex.MAX_DEGREE))), argument)
        if name in SPECIAL_CALLS and (name not in _TABLE or len(args) == SPECIAL_CALLS[name][0]):
            count, formula = SPECIAL_CALLS[name]
            return formula(function_call, *values(count))
        if name in SPELLED_OUT:
            return Scope({"x": values(1)[0]}).value(parsed(SPELLED_OUT[name]))
        if name in _TABLE:
            *parameters, argument = values(1 + len(_TABLE[name].parameters))
            return function_call(_TABLE[name].name, argument, parameters)
        if name == "sinc":
            raise InputError("sinc has two conventions", hint="write sin(x)/x, or sin(pi*x)/(pi*x)")
        own = [*self._tables, *self._functions]
        close = meant_by(name, [*own, *_TABLE, *SPELLED_OUT, *SPECIAL_CALLS, *FAMILIES, *EVERYDAY, *_OWN])
        hint = hint_for_call(name) or _hint_for_method(name) or (f"did you mean {close}?" if close else "")
        raise InputError(f"unknown function '{written}'", hint=hint)

    def _piecewise(self, branches: tuple[Syntax, ...]) -> Expr:
        result = ex.UNDEFINED
        for branch in reversed(branches):
            if branch.op != "tuple" or len(branch.args) != 2:
                raise InputError("each branch of Piecewise is a pair (value, condition)", branch.place)
            value, condition = self.value(branch.args[0]), self._condition(branch.args[1])
            result = value if condition == ex.TRUE else Expr(MathOp.IF, (condition, value, result))
        return result

    def _diff(self, args: tuple[Syntax, ...]) -> Expr:
        steps = [self.value(item) for arg in args[1:] for item in (arg.args if arg.op == "tuple" else [arg])]
        if not steps or steps[0].op is not MathOp.VARIABLE:
            raise InputError("diff takes a formula and a variable", hint="write diff(x^3, x), or diff(x^3, x, 2)")
        result, along = self.value(args[0]), steps[0]
        for step in steps:
            along = step if step.op is MathOp.VARIABLE else along
            if step.op is MathOp.VARIABLE:
                self._require_plain_slope(self.value(args[0]), along.data)
            for _ in range(1 if step.op is MathOp.VARIABLE else whole_number(step, 32, least=1) - 1):
                result = differentiate(result, along.data)
        return result

    def _require_plain_slope(self, formula: Expr, index: int) -> None:
        """Inside solve or integrate, diff holds the bound variable still. Refuse where that cannot be what is meant."""
        for k, binder in enumerate(self._binders):
            bound = -1 - k
            if bound in formula.variables and index not in formula.variables:
                cause = f"diff takes the derivative of '{binder.name}', which is a number here and no function"
                raise InputError(cause, hint="solve and integrate do not solve differential equations")
            others = formula.variables - {bound} if index == bound else {index}
            if binder.op != "solve" and any(has_moving_jump(formula, bound, other) for other in others):
                cause = "diff meets a branch that moves between the limits, and a jump there would be lost"
                raise InputError(cause, hint="split the integral at the break")


def _hint_for_method(name: str) -> str:
    """For a method of one of SciPy's distributions."""
    distribution, dot, method = name.partition(".")
    if not dot:
        return ""
    own = [known for known in EVERYDAY if known.startswith(f"{distribution}.")]
    if not own:
        known = ", ".join(dict.fromkeys(known.partition(".")[0] for known in EVERYDAY if "." in known))
        return f"of SciPy's distributions, formulas have {known}: write others out, as with gammainc or betainc"
    return f"of this distribution, formulas have {', '.join(own)}"


def _builtin(name: str) -> Expr:
    if name not in _CONSTANTS:
        raise InputError(f"no module has a constant '{name}'", hint="write your own name without a prefix")
    return _CONSTANTS[name]
