"""Patterns that boxes resolve slowly or not at all, each replaced by one node for several terms of a sum."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from qnetc.core.program.operators import Meaning, Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.specialised import Node, Program, Term, sign

_LONG_SUM = 24  # activations


def _rewritten(
    program: Program, roots: Sequence[int], rule: Callable[[Program, Node], int]
) -> tuple[Program, list[int]]:
    """`rule(result, node)` appends what a node, with its arguments already translated, becomes."""
    result = Program(program.format, tables=program.tables, moved_scale=program.moved_scale)
    new: dict[int, int] = {}
    for n in program.ancestors(roots):
        node = program.nodes[n]
        new[n] = rule(result, node._replace(args=tuple(sign(a) * new[abs(a)] for a in node.args)))
        if n in program.fusable:
            result.fusable.add(abs(new[n]))
    return result, [sign(root) * new[abs(root)] for root in roots]


def _terms(node: Node) -> list[Term]:
    return list(zip(node.data or (1.0, 1.0), node.args, strict=True))


def _dot(program: Program, terms: Sequence[Term]) -> int:
    return program.append(Op.DOT, [abs(ref) for _, ref in terms], tuple(w * sign(ref) for w, ref in terms))


def merge_pairs(program: Program, roots: Sequence[int]) -> tuple[Program, list[int]]:
    """Replace the terms c·relu(p) - c·relu(q) by c·pair(p), where q is the mirror image of p.

    Mirror images apply the same operations with opposite signs, so whatever is shown for p holds for -q, though their
    roundings may differ. With p = h + e₁ and -q = h + e₂, relu(p) - relu(q) lies between p and -q. If q is -p itself,
    it is exactly p.
    """
    forms: dict[object, int] = {}
    form_of: dict[int, int] = {}  # equal for nodes of the same form, and opposite for mirror images
    pairs: dict[int, int] = {}

    def form(ref: int) -> int:
        return sign(ref) * form_of[abs(ref)]

    def register(result: Program, ref: int) -> int:
        node, flip, key = result[ref], 1, object()
        if node.row.form is Meaning.SUM:
            terms = sorted((abs(form(a)), w * sign(form(a))) for w, a in _terms(node))
            flip = 1 if terms[0][1] > 0 else -1
            key = node.op, tuple((a, flip * w) for a, w in terms)
        elif node.op is Op.MUL:
            flip = sign(form(node.args[0])) * sign(form(node.args[1]))
            key = Op.MUL, node.args[0] == node.args[1], *sorted(abs(form(a)) for a in node.args)
        elif node.op is Op.CONSTANT:
            key = node
        form_of[ref] = flip * forms.setdefault(key, len(forms) + 1)
        return ref

    def rectified(result: Program, ref: int) -> int | None:
        node = result[ref]
        others = [a for a in node.args if result.value(a) != 0]
        return others[0] if node.op is Op.MAX and len(others) == 1 else None

    def rule(result: Program, node: Node) -> int:
        if node.row.form is not Meaning.SUM:
            return register(result, result.put(node))
        terms: list[Term] = []
        waiting: dict[tuple[float, int], list[tuple[int, int]]] = defaultdict(list)
        for w, ref in _terms(node):
            w, ref = w * sign(ref), abs(ref)
            p = rectified(result, ref)
            if p is not None and waiting[-w, -form(p)]:
                position, q = waiting[-w, -form(p)].pop()
                if q != -p and abs(q) not in pairs:
                    pairs[abs(q)] = register(result, result.append(Op.PAIR, [abs(q)]))
                terms[position] = -w, q if q == -p else sign(q) * pairs[abs(q)]
            else:
                if p is not None:
                    waiting[w, form(p)].append((len(terms), p))
                terms.append((w, ref))
        if len(terms) == len(node.args):
            return register(result, result.put(node))
        is_plain = all(abs(w) == 1 and result[ref].op is not Op.PAIR for w, ref in terms) and not result.moved_scale
        if len(terms) == 2 and is_plain:  # one rounding, which the rule for `add` can show to be exact
            return register(result, result.append(Op.ADD, [int(w) * ref for w, ref in terms]))
        return register(result, _dot(result, terms))

    return _rewritten(program, roots, rule)


def to_squared_norm(program: Program, roots: Sequence[int], dimension: int) -> tuple[Program, list[int]]:
    """A program that reads x only as sums with equal weights on every xₖ², as a program in the real number s = |x|²."""

    def rule(result: Program, node: Node) -> int:
        if len(result.nodes) == 1:
            result.append(Op.SQUARES, [result.append(Op.INPUT, data=0)], dimension)
        kinds = [result[a].op for a in node.args]
        if node.op is Op.INPUT:
            return result.append(Op.COORDINATE, data=node.data)
        if node.op is Op.FLUSH and kinds == [Op.COORDINATE]:
            return node.args[0]
        if node.op is Op.MUL and kinds[0] == Op.COORDINATE and node.args[0] == node.args[1]:
            return result.append(Op.SQUARE, data=result[node.args[0]].data) if dimension > 1 else 2
        if node.row.form is Meaning.SUM and Op.SQUARE in kinds:
            squares = sorted((result[a].data, w * sign(a)) for w, a in _terms(node) if result[a].op is Op.SQUARE)
            if squares == [(k, squares[0][1]) for k in range(dimension)]:
                return _dot(
                    result, [(squares[0][1], 2), *((w, a) for w, a in _terms(node) if result[a].op is not Op.SQUARE)]
                )
        return result.put(node)

    result, roots = _rewritten(program, roots, rule)
    if any(result[n].op in (Op.COORDINATE, Op.SQUARE) for n in result.ancestors(roots)):
        raise OutOfReachError("the graph reads its input other than through the sum of squares")
    return result, roots


def with_long_sums_as_dots(program: Program, roots: Sequence[int]) -> Program:
    """A long tree of additions of weighted activations, as one `dot`, which takes one step to bound and not many.

    A dot's bound holds for every order of its additions, with each product rounded or fused: so for this order too.
    """
    order = program.ancestors(roots)
    reads = Counter(abs(a) for a in [*roots, *(a for n in order for a in program[n].args)])
    inner = {abs(a) for n in order if program[n].op is Op.ADD for a in program[n].args if reads[abs(a)] == 1}
    nodes = list(program.nodes)
    for n in order:
        if program[n].op is Op.ADD and n not in inner:
            terms, pending = [], list(program[n].args)
            while pending:
                ref = pending.pop()
                if abs(ref) in inner and program[ref].op is Op.ADD:
                    pending += [sign(ref) * a for a in program[ref].args]
                else:
                    terms.append(_weighted(program, ref))
            if sum(program[a].row.form is Meaning.ACTIVATION for _, a in terms) >= _LONG_SUM:
                nodes[n] = program.node(Op.DOT, [abs(a) for _, a in terms], tuple(w * sign(a) for w, a in terms))
    return replace(program, nodes=nodes)


def _weighted(program: Program, ref: int) -> tuple[float, int]:
    """A product with a normal constant as that weight and the other factor; anything else with the weight 1."""
    node, format = program[ref], program.format
    for constant, other in (node.args, node.args[::-1]) if node.op is Op.MUL else ():
        if format.tiny <= abs(weight := program.value(constant) or 0) <= format.largest:
            return sign(ref) * weight, other
    return 1.0, ref
