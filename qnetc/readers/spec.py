"""Checks a spec's keys and gives them their meaning."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from qnetc.core.spec import limits
from qnetc.core.spec.schema import (
    DTYPES,
    HALVES,
    METHODS,
    THIN_PLATE,
    Check,
    Dtype,
    Samples,
    Spec,
    StandIn,
    Tolerance,
)
from qnetc.core.spec.tokens import as_table
from qnetc.core.spec.wording import listed, quoted
from qnetc.errors import InputError, Place
from qnetc.readers.callables import callable_target, with_callable_key
from qnetc.readers.declarations import (
    check_symbol,
    checked_label,
    declared_by,
    domain_in_numbers,
    read_domain,
    read_let,
    read_variables,
    signature,
)
from qnetc.readers.entries import Entry, Fields, one_each
from qnetc.readers.files import read_text
from qnetc.readers.from_command_line import Typed
from qnetc.readers.from_python import entries_from_python
from qnetc.readers.from_yaml import entries_from_yaml
from qnetc.readers.integers import integer_types, require_suited_to_integers
from qnetc.readers.limit import read_limit
from qnetc.readers.named_tables import note_unused, read_tables, table_fields
from qnetc.readers.stored_samples import pack_samples, unpack_samples
from qnetc.readers.stored_stand_in import pack_stand_in
from qnetc.readers.tables.samples import TABLE_KEYS, read_samples
from qnetc.readers.tables.scattered import with_spline
from qnetc.readers.targets import formula_target, sampled_target

_KINDS = ("polynomial", "function", "radial", "samples")
_CHOICES = {
    "norm": ("max", "l1"),
    "dtype": DTYPES,
    "method": METHODS,
    "activation": ("relu", "sigmoid"),
    "outside": ("clamp", "nan", "extrapolate", "ieee"),
}
_STORED_KEYS = (
    "name", *_KINDS, "tables", "dimension", "domain", "let", "tolerance", "limit", *_CHOICES, "interpolation",
    "smoothness", "checks",
)  # fmt: skip
_ONLY_FOR = {"dimension": "radial"} | dict.fromkeys((*TABLE_KEYS, "interpolation", "smoothness"), "samples")
_TOLERANCE_PARTS = ("abs", "rel", "ulp")
_PARENTS = {
    "coefficients": "polynomial", "basis": "polynomial", "abs": "tolerance", "rel": "tolerance",
    "ulp": "tolerance", "order": "smoothness", "bound": "smoothness", "noise": "smoothness",
    "bytes": "limit", "degree": "limit",
}  # fmt: skip


def read_spec(source: str | os.PathLike[str] | Mapping[Any, Any] | Typed, *, dtype: Dtype = "float32") -> Spec:
    """Reads a YAML or JSON file, or a mapping. `dtype` applies where the spec gives none."""
    if isinstance(source, Mapping):
        root, label, name, folder = entries_from_python(source, "spec"), "spec", "model", Path()
    elif isinstance(source, Typed):
        root, label, name, folder = source.root, source.root.place.file, _printable(source.name), Path()
    elif isinstance(source, str | os.PathLike):
        path = Path(os.fsdecode(source))
        label, name, folder = str(path), _printable(path.stem), path.parent
        root = entries_from_yaml(read_text(path, limits.SPEC_CHARACTERS), label)
    else:
        raise InputError(f"a spec is a path or a mapping, not a value of type {type(source).__name__}")
    fields = with_callable_key(_top_level(root, (*_STORED_KEYS, *TABLE_KEYS)))
    spec = _interpret(
        with_spline(fields, folder, partial(domain_in_numbers, fields)),
        Place(label),
        name,
        dtype,
        lambda own: read_samples(own, folder, partial(domain_in_numbers, own)),
        TABLE_KEYS,
    )
    files = [path] if isinstance(source, str | os.PathLike) else []
    for own in (fields, *table_fields(fields, spec.kind, (*TABLE_KEYS, "interpolation")).values()):
        if "samples" in own and isinstance(own["samples"].value, str):
            files.append(folder / own["samples"].text("samples"))
    return replace(spec, files=tuple(files))


def read_stored(document: Mapping[str, Any], label: str) -> Spec:
    """Reads a `Spec.document` from a model, which anyone may have written. No file is opened."""
    if not isinstance(document, Mapping):
        raise InputError("the stored spec is not a mapping", Place(label))
    fields = _top_level(entries_from_python(document, label), (*_STORED_KEYS, "callable"))
    return _interpret(fields, Place(label), "model", "float32", lambda own: unpack_samples(own["samples"]), ())


def with_stand_in(spec: Spec, stand_in: StandIn) -> Spec:
    """As a model will store it, with no callable."""
    document = {**spec.document, "callable": pack_stand_in(stand_in)}
    return replace(read_stored(document, spec.place("").file), places=spec.places)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "_" for character in text).strip() or "model"


def _top_level(root: Entry, keys: Collection[str]) -> Fields:
    for key, entry in root.mapping("the spec", "a mapping of keys such as `function: sin(x)`").items():
        if key in _PARENTS:
            hint = f"it belongs inside another key: `{_PARENTS[key]}: {{{key}: ...}}`"
            raise entry.key_error(f"unknown key {quoted(key)} in the spec", hint)
    fields = root.fields("the spec", keys)
    for key, entry in fields.items():
        # `null` leaves a key out, but a key with nothing after it is more likely a slip.
        if entry.value is None and entry.place.line and not entry.source:
            raise entry.key_error(f"{key} has no value", "give it one, or remove the key")
    return {key: entry for key, entry in fields.items() if entry.value is not None}


def _interpret(
    fields: Fields,
    file: Place,
    name: str,
    dtype: Dtype,
    load_samples: Callable[[Fields], Samples],
    loading_keys: Collection[str],
) -> Spec:
    kind = _kind(fields, file)
    written: Any = (
        dtype if isinstance(dtype, str) else {side: Entry(own, file) for side, own in dtype._asdict().items()}
    )
    outside = "extrapolate" if kind == "polynomial" else "nan"
    given = {"dtype": Entry(written, file), "outside": Entry(outside, file)}
    given |= fields
    if integers := integer_types(given["dtype"]):
        fields = {"dtype": given["dtype"], **fields}
        given["dtype"] = Entry("float64", file)
    settings: dict[str, Any] = {key: given[key].choice(key, _CHOICES[key]) for key in _CHOICES if key in given}
    settings["name"] = (
        checked_label(fields["name"].text("name"), fields["name"], "the name") if "name" in fields else name
    )
    tolerance = _tolerance(fields["tolerance"]) if "tolerance" in fields else None

    samples = load_samples(fields) if kind == "samples" else None
    inputs = samples.inputs if samples else read_variables(fields, kind)
    if settings["outside"] == "ieee" and (kind not in ("function", "polynomial") or len(inputs) > 1):
        raise fields["outside"].error("`outside: ieee` needs a formula in one variable", "use clamp or nan")
    if integers:
        require_suited_to_integers(fields, kind, len(inputs), tolerance)
    let_entries = fields["let"].mapping("let", "a mapping of names to formulas") if "let" in fields else {}
    table_entries = table_fields(fields, kind, (*loading_keys, "interpolation"))
    for table, entry in fields["tables"].mapping("tables").items() if table_entries else ():
        check_symbol(table, entry, "a table")
        if table in inputs or table in (signature(key)[0] for key in let_entries):
            raise entry.key_error(f"{quoted(table)} is both a table and a variable or `let` name", "rename one of them")
    tables = read_tables(table_entries, lambda own, table: _interpret(own, file, table, "float64", load_samples, ()))
    declared = {*inputs, *declared_by(let_entries), *map(as_table, tables)}
    let = read_let(let_entries, inputs, declared)
    domain = read_domain(fields["domain"], inputs, declared) if "domain" in fields else {}
    if kind == "callable":
        target = callable_target(fields, len(inputs), settings)
        target |= {"interpolation": THIN_PLATE} if "interpolation" in fields else {}
    else:
        target = sampled_target(fields, samples) if samples else formula_target(fields, kind, inputs, declared)
    checks = fields["checks"].one_or_more() if "checks" in fields and target["outputs"] else []
    known_values = tuple(_check(check, inputs, target["outputs"], declared) for check in checks)

    constants = chain(*domain.values(), *((*check.at, *check.values.values()) for check in known_values))
    coefficients = target["coefficients"].values if "coefficients" in target else ()
    note_unused(tables, chain(let.values(), target.get("formulas", ()), coefficients, constants))

    stored = settings | ({"samples": pack_samples(samples)} if samples else {})
    stored |= {"interpolation": target["interpolation"]} if "interpolation" in fields else {}
    stored |= {"tables": {table: own.document for table, own in tables.items()}} if tables else {}
    stored |= {"callable": pack_stand_in(target["stand_in"])} if "stand_in" in target else {}
    if integers:  # they have no default for `outside` to store
        stored = {key: value for key, value in stored.items() if key != "outside"} | {"dtype": fields["dtype"].plain()}
    if settings["dtype"] in HALVES:
        settings |= {"half": settings["dtype"], "dtype": "float32"}
    if settings.get("norm") == "l1" and ("half" in settings or (tolerance and tolerance.ulps)):
        raise fields["norm"].error("norm: l1 takes neither ulps nor a dtype of 16 bits", "use abs, in float32")
    if settings["outside"] == "ieee" and "half" in settings:
        raise fields["outside"].error("`outside: ieee` needs float32 or float64", "use clamp or nan")
    return Spec(
        kind=kind,
        integers=integers,
        negative=_negative(fields.get("tolerance"), settings["outside"]),
        inputs=inputs,
        domain=domain,
        let=let,
        tables=tables,
        tolerance=tolerance,
        limit=read_limit(fields["limit"]) if "limit" in fields else None,
        checks=known_values,
        places={"": file} | {key: entry.key_place or entry.place for key, entry in fields.items()},
        document={
            key: stored[key] if key in stored else fields[key].plain()
            for key in (*_STORED_KEYS, "callable")
            if key in stored or key in fields and key != "callable"
        },
        **settings,
        **target,
    )


def _kind(fields: Fields, file: Place) -> Any:
    kinds = [key for key in fields if key in (*_KINDS, "callable")]
    if not kinds:
        raise InputError("the spec has no target", file, f"give a value to one of {listed(_KINDS)}")
    if len(kinds) > 1:
        raise fields[kinds[1]].key_error(f"the spec has two targets, {kinds[0]} and {kinds[1]}", "keep exactly one")
    for key, entry in fields.items():
        is_spline = (kinds[0], key, entry.value) == ("callable", "interpolation", THIN_PLATE)
        if _ONLY_FOR.get(key, kinds[0]) != kinds[0] and not is_spline:
            raise entry.key_error(f"{key} applies only to {_ONLY_FOR[key]}, and the target here is {kinds[0]}")
    return kinds[0]


def _negative(entry: Entry | None, outside: str) -> Tolerance | None:
    parts = (
        entry.fields("tolerance", (*_TOLERANCE_PARTS, "negative")) if entry and isinstance(entry.value, dict) else {}
    )
    if (part := parts.get("negative")) and outside != "ieee":
        raise part.error("`negative` needs `outside: ieee`", "it adds to the tolerance on the stretches below zero")
    return _tolerance(part, _TOLERANCE_PARTS) if part else None


def _tolerance(entry: Entry, keys: tuple[str, ...] = (*_TOLERANCE_PARTS, "negative")) -> Tolerance:
    parts = entry.fields("tolerance", keys) if isinstance(entry.value, dict) else {"abs": entry}
    sizes = {key: part.non_negative("the tolerance") for key, part in parts.items() if key != "negative"}
    if not any(sizes.values()):
        raise entry.error("the tolerance must be positive", "leave it out to aim at the precision of the dtype")
    return Tolerance(*(sizes.get(key, Fraction(0)) for key in _TOLERANCE_PARTS))


def _check(entry: Entry, inputs: tuple[str, ...], outputs: tuple[str, ...], declared: Collection[str]) -> Check:
    fields = entry.fields("a check", ("at", "value", "within"), required=("at", "value"))
    at = one_each(fields["at"], "a check's `at`", inputs, inputs)
    values = one_each(fields["value"], "a check's value", outputs, ())
    if not values:
        raise fields["value"].error("a check's value is empty")
    return Check(
        tuple(part.constant("a check's `at`", declared) for part in at.values()),
        {name: part.constant("a check's value", declared) for name, part in values.items()},
        fields["within"].non_negative("a check's `within`") if "within" in fields else None,
        entry.place,
    )
