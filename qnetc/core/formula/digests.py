"""Names for formulas that are the same on every machine and in every release, so that a model can store them.

A node's `key` will not do: it holds a table's coefficients, whose last bits depend on the platform.
"""

import hashlib
from collections.abc import Mapping, Sequence

from flint import fmpq

from qnetc.core.formula.expr import Expr, fold
from qnetc.core.formula.math_ops import DEFINED, MathOp


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def digests_of(roots: Sequence[Expr], known: Mapping[Expr, str] | None = None) -> list[str]:
    def rule(node: Expr, args: list[str]) -> str:
        ordered = sorted(args) if node.op in (MathOp.SUM, MathOp.PRODUCT) else args
        return digest(" ".join([node.op.text, *_words(node), "of", *ordered]))

    return fold(roots, rule, known)


def _words(node: Expr) -> list[str]:
    data = node.data
    if node.op in DEFINED:
        return [digests_of([part])[0] if part else "inf" for part in (data.body, data.low, data.high)]
    if node.op is MathOp.TABLE:
        return [data.pieces.name, str(data.pieces.line), str(data.order)]
    if node.op is MathOp.CALL:
        return [data.name, *(str(p) if isinstance(p, fmpq) else digests_of([p.formula])[0] for p in data.parameters)]
    return list(map(str, data.coeffs())) if node.op is MathOp.POLYNOMIAL else [str(data)]
