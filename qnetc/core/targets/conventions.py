"""What a spec's words are taken to mean, where a reader of the bound might expect more. A proof lists these."""

from collections.abc import Sequence

from qnetc.core.spec import Spec, Syntax
from qnetc.core.targets.domain import RealInterval
from qnetc.core.targets.kinds.tabulated import reference_of


def conventions(spec: Spec, intervals: Sequence[RealInterval]) -> tuple[str, ...]:
    reaches = [
        abs(end)
        for name, ends in zip(spec.inputs, intervals, strict=True)
        for syntax, end in zip(spec.domain.get(name, ()), ends, strict=False)
        if is_infinity(syntax)
    ]
    lines = [f"the table {name} is {reference_of(own, own.grid)}" for name, own in spec.tables.items() if own.grid]
    if reaches and spec.kind == "radial":
        lines.append(f"inf in the domain means {spec.inputs[0]} = {float(reaches[0]):.3g}: longer inputs have no bound")
    elif reaches and spec.outside != "ieee" and not spec.integers:
        lines.append(
            f"inf in the domain means the largest {spec.edge_dtype}, {float(reaches[0]):.3g}, and not infinity"
        )
    if spec.kind == "radial" and spec.norm == "l1":
        lines.append(f"l1 is the mean over {spec.inputs[0]}, uniform in its interval, and not over the ball's volume")
    return tuple(lines)


def is_infinity(syntax: Syntax) -> bool:
    bare = syntax.args[0] if syntax.op == "neg" else syntax
    return bare.op == "name" and bare.name == "inf"
