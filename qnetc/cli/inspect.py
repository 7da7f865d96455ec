"""`qnetc inspect`: what a model says of itself. Nothing is proved here."""

from collections import Counter
from itertools import groupby
from typing import Any

from qnetc.artifact.coefficients import coefficients_of
from qnetc.artifact.files import load_model
from qnetc.artifact.record import Record, require_record
from qnetc.artifact.report import Terms, judged_aim
from qnetc.artifact.size import constant_bytes
from qnetc.cli.output import assumption_rows, bound_rows, say, say_json, say_rows
from qnetc.core.spec import Spec
from qnetc.core.targets.kinds.tabulated import logarithmic_columns
from qnetc.embedding.records import Piece, read_pieces


def inspect_model(path: str, as_json: bool) -> None:
    model = load_model(path)
    if pieces := read_pieces(model, path):
        return _inspect_pieces(pieces, as_json)
    record = require_record(model, path)
    facts = described(record)
    facts["operators"] = dict(Counter(str(node.op_type) for node in model.graph.node).most_common())
    facts["constant_bytes"], facts["coefficients"] = constant_bytes(model), coefficients_of(model, record)
    return say_json(facts) if as_json else say_description(facts, record)


def _inspect_pieces(pieces: list[Piece], as_json: bool) -> None:
    listed = [described(piece.record) | {"uses": [use.node for use in piece.uses]} for piece in pieces]
    for facts, piece in zip(listed, pieces, strict=True):
        facts["kernel"] = piece.kernel.operator if piece.kernel else None
    if as_json:
        say_json({"pieces": listed})
        return
    for k, facts in enumerate(listed):
        say("\n" * (k > 0) + f"piece {k + 1} of {len(listed)}, in place of {', '.join(facts['uses'])}")
        if facts["kernel"]:
            say(f"its library runs it as the operator {facts['kernel']}; what follows is the function's body")
        say_description(facts, pieces[k].record)


def described(record: Record) -> dict[str, Any]:
    spec, target = record.spec, _in_brief(record.spec)
    if stand_in := spec.stand_in:
        cells = " x ".join(f"{len(edges) - 1:,}" for edges in stand_in.edges)
        target["callable"] = f"not stored; its stand-in has {cells} cells, from {stand_in.calls:,} calls"
    structure = {"lowering": record.lowering, "decomposition": record.decomposition, "layers": record.layers}
    stored = record.certificate
    aim = judged_aim(spec, record.aim, record.allowance, stored["bound"], stored["tolerance_used"])
    return {"name": spec.name, "target": target, **structure, "verdict": record.verdict, **stored, "aim": aim}


def _in_brief(spec: Spec) -> dict[str, Any]:
    target = dict(spec.document)
    if spec.grid:
        axes = zip(spec.inputs, spec.grid.axes, strict=True)
        target["samples"] = {name: f"{len(axis)} points from {axis[0]:g} to {axis[-1]:g}" for name, axis in axes}
        logs = dict.fromkeys(logarithmic_columns(spec), "log")
        target |= ({"scale": logs} if logs else {}) | ({"ties": "jump"} if spec.grid.has_ties else {})
    return target | ({"tables": {name: _in_brief(own) for name, own in spec.tables.items()}} if spec.tables else {})


def say_description(facts: dict[str, Any], record: Record) -> None:
    say(f"{facts['name']}\n\ntarget")
    say_rows((key, _written(value)) for key, value in facts["target"].items() if key != "name")
    say(f"\ndecomposition by {facts['method']}")
    say("\n".join(f"  {line}" for line in facts["decomposition"]))
    for output, coefficients in (facts.get("coefficients") or {}).items():
        say(f"\ncoefficients of {output}")
        say_rows((f"{record.spec.inputs[0]}^{power}", repr(c)) for power, c in enumerate(coefficients))
    runs = [(width, len(list(same))) for width, same in groupby(facts["layers"])]
    layers = ", ".join(f"{width} x {n}" if n > 1 else str(width) for width, n in runs)
    say("\nnetwork")
    say_rows(
        [
            ("layers", None if record.spec.integers else layers or "none hidden"),
            *((key, facts[key] and f"{facts[key]:,}") for key in ("depth", "width", "neurons", "weights")),
            ("lowering", facts["lowering"]),
            ("constants", f"{facts['constant_bytes']:,} bytes" if "constant_bytes" in facts else None),
            ("graph", ", ".join(f"{n} {op}" for op, n in facts["operators"].items()) if "operators" in facts else None),
        ]
    )
    again = "it is measured, and is no proof" if record.verdict == "measured" else "`qnetc verify` proves it again"
    say(f"\ncertificate, as stored; {again}")
    bound = bound_rows(
        facts["bound"], facts["against"], facts["tolerance_used"], Terms.of(record.spec, record.allowance), facts["aim"]
    )
    say_rows([*bound, *assumption_rows(facts["assumes"])])


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_written(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(_written, value)) + "]" if isinstance(value, list) else str(value).strip()
