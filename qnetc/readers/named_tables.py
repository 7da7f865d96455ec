"""The key `tables`: each table that formulas may call is read as a spec of its own, whose target is its samples."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from qnetc.core.notes import note
from qnetc.core.spec import limits
from qnetc.core.spec.parser import walk
from qnetc.core.spec.schema import Spec, Syntax
from qnetc.core.spec.wording import listed, quoted
from qnetc.readers.entries import Entry, Fields


def table_fields(fields: Fields, kind: str, keys: Collection[str]) -> dict[str, Fields]:
    """The keys of each table. `keys` are those for samples that a spec may have."""
    if "tables" not in fields:
        return {}
    if kind in ("samples", "callable"):
        raise fields["tables"].key_error("tables applies only to formulas", "call them in a `function` that is text")
    found = {}
    for name, entry in fields["tables"].mapping("tables", "a mapping such as {f: {samples: f.csv}}").items():
        what = f"the table {quoted(name)}"
        own = entry.mapping(what, "a mapping such as {samples: f.csv}")
        if "smoothness" in own:
            raise own["smoothness"].key_error("a table in a formula takes no smoothness", "choose an interpolation")
        entry.fields(what, ("samples", *keys, "domain", "outside"), required=("samples",))
        found[name] = {key: part for key, part in own.items() if part.value is not None or key == "samples"}
    return found


def read_tables(tables: Mapping[str, Fields], interpret: Callable[[Fields, str], Spec]) -> dict[str, Spec]:
    specs, total = {}, 0
    for name, fields in tables.items():
        source = fields["samples"]
        outside = fields["outside"].choice("outside", ("clamp", "extrapolate")) if "outside" in fields else "nan"
        if outside == "extrapolate" and "domain" in fields:
            raise fields["domain"].key_error("a table with `outside: extrapolate` takes no domain", "keep one of them")
        spec = interpret(fields | {"outside": Entry(outside, source.place)}, name)
        assert spec.grid
        if len(spec.outputs) > 1:
            cause = f"the table {quoted(name)} has several outputs ({listed(spec.outputs)}), and a call gives one value"
            raise source.error(cause, "make a table of each, with `outputs: [column]`")
        if (total := total + spec.grid.values.size) > limits.CALLED_SAMPLES:
            cause = f"the tables of a formula pass the limit of {limits.CALLED_SAMPLES:,} samples"
            raise source.error(cause, "use fewer samples, or build the table as a model of its own")
        document: dict[str, Any] = {key: value for key, value in spec.document.items() if key in fields}
        specs[name] = replace(spec, document=document)
    return specs


def note_unused(tables: Collection[str], formulas: Iterable[Syntax]) -> None:
    called = {node.name for formula in formulas if tables for node in walk(formula) if node.op == "table"}
    if unused := [name for name in tables if name not in called]:
        note(f"no formula calls the table{'s' * (len(unused) > 1)} {listed(unused)}")
