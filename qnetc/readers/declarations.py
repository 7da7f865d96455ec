"""The names that a spec declares: its variables with their domain, and its `let` formulas."""

import re
from collections.abc import Collection, Iterable

from qnetc.core.formula.resolve import Scope
from qnetc.core.spec import limits
from qnetc.core.spec.parser import walk
from qnetc.core.spec.schema import (
    Syntax,
)
from qnetc.core.spec.tokens import NAME, RESERVED_WORDS, as_table
from qnetc.core.spec.wording import listed, quoted
from qnetc.core.targets.domain import float_ends
from qnetc.errors import InputError
from qnetc.readers.entries import Entry, Fields

_INFINITY = re.compile(r"\s*(?:([-−])|\+)?\s*(?:(?:np|numpy|math)?\.?inf|infinity|oo|∞)\s*", re.IGNORECASE)


def checked_label(text: str, entry: Entry, what: str) -> str:
    if not text.strip() or not text.isprintable():
        raise entry.key_error(f"{what} should be one line of printable text")
    return text


def check_symbol(name: str, entry: Entry, what: str) -> None:
    if not re.fullmatch(NAME, name) or name in RESERVED_WORDS:
        hint = f"use letters, digits and _, with a letter first, other than {listed(RESERVED_WORDS)}"
        raise entry.key_error(f"{quoted(name)} cannot name {what}", hint)


def read_variables(fields: Fields, kind: str) -> tuple[str, ...]:
    example = f"{{{'r' if kind == 'radial' else 'x'}: [0, 1]}}"
    if "domain" not in fields:
        raise fields[kind].key_error("the spec has no domain", f"add one, such as `domain: {example}`")
    domain = fields["domain"]
    ranges = domain.mapping("domain", f"a mapping such as {example}")
    if not ranges:
        raise domain.error("the domain has no variable", f"write, for example, {example}")
    if len(ranges) > limits.VARIABLES:
        raise domain.error(f"the domain passes the limit of {limits.VARIABLES:,} variables")
    if kind == "radial" and len(ranges) > 1:
        raise domain.error("the domain of a radial target has one variable, the radius", f"for example, {example}")
    for name, entry in ranges.items():
        if "interpolation" in fields:  # scattered points, whose inputs are named as their columns are
            checked_label(name, entry, "an input's name")
        else:
            check_symbol(name, entry, "a variable")
    return tuple(ranges)


def signature(key: str) -> tuple[str, list[str]]:
    """The name in a key of `let`, and those of its arguments, as in `es(t)`."""
    name, _, rest = key.partition("(")
    return (name.strip(), [own.strip() for own in rest[:-1].split(",")]) if rest.endswith(")") else (key, [])


def declared_by(let: Iterable[str]) -> set[str]:
    return {as_table(name) if arguments else name for name, arguments in map(signature, let)}


def read_let(entries: Fields, inputs: tuple[str, ...], declared: Collection[str]) -> dict[str, Syntax]:
    let: dict[str, Syntax] = {}
    names = {signature(key)[0] for key in entries}
    for key, entry in entries.items():
        name, arguments = signature(key)
        if "(" in name:
            raise entry.key_error(f"the '(' of {quoted(key)} is never closed", 'quote a key with a comma: "f(a, b)"')
        check_symbol(name, entry, "a `let` formula")
        for argument in arguments:
            check_symbol(argument, entry, "an argument")
        if name in let or len(set(arguments)) < len(arguments):
            raise entry.key_error(f"let {quoted(key)} repeats a name", "rename one of them")
        if name in inputs:
            raise entry.key_error(f"{quoted(name)} is both a variable and a `let` name", "rename one of them")
        own = {*declared, *arguments} - set(map(as_table, arguments)) if arguments else declared
        formula = entry.constant(f"let {quoted(name)}", own)
        for node in walk(formula):
            if node.op in ("name", "table") and node.name in names and not (node.name in let or node.name in arguments):
                if node.name == name:
                    raise InputError(f"let {quoted(name)} uses itself", node.place)
                cause = f"let {quoted(name)} uses {quoted(node.name)}, which is defined later"
                raise InputError(cause, node.place, f"move {quoted(node.name)} above it")
        heads = [Syntax("name", formula.place, name=argument) for argument in arguments]
        let[name] = Syntax("function", formula.place, (*heads, formula)) if arguments else formula
    return let


def read_domain(entry: Entry, inputs: tuple[str, ...], declared: Collection[str]) -> dict[str, tuple[Syntax, Syntax]]:
    ranges, domain = entry.fields("domain", inputs), {}
    for name in filter(ranges.__contains__, inputs):
        what = f"the domain of {quoted(name)}"
        ends = ranges[name].sequence(what, "[low, high]")
        if len(ends) != 2:
            hint = "decimals take a point, as in 1.5" if len(ends) > 2 else "put a comma between the ends"
            raise ranges[name].error(f"{what} should be [low, high], but its length is {len(ends)}", hint)
        domain[name] = _end(ends[0], what, declared), _end(ends[1], what, declared)
    return domain


def domain_in_numbers(fields: Fields, inputs: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    """The domain in numbers, for a table that must know which of its gaps matter."""
    entries = fields["let"].mapping("let", "a mapping of names to formulas") if "let" in fields else {}
    declared = {*inputs, *declared_by(entries)}
    scope = Scope.of(inputs, read_let(entries, inputs, declared))
    return {name: float_ends(ends, scope) for name, ends in read_domain(fields["domain"], inputs, declared).items()}


def _end(entry: Entry, what: str, declared: Collection[str]) -> Syntax:
    text = entry.text(f"an end of {what}", "a number or a formula").strip()
    if text not in declared and (match := _INFINITY.fullmatch(" ".join(text.split()))):
        infinity = Syntax("name", entry.place, name="inf")
        return Syntax("neg", entry.place, (infinity,)) if match[1] else infinity
    return entry.constant(what, declared)
