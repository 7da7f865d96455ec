"""What to tell a user about a target: what the bound is measured from, and what to change when it is refused.

Whoever refuses a build only drafts its hint, as clauses joined by "; or ". A clause that names a change to the spec is
read here as a user would read it, and is offered only if the spec then builds. Of several clauses that change the same
key, the first that builds is offered. Other clauses, such as "narrow the domain", name nothing to try, and stay.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import astuple, replace
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import Any

from qnetc.artifact.report import has_tolerance
from qnetc.core.notes import collecting_notes
from qnetc.core.progress import Meter, OutOfWorkError, announce, metered_by, on_behalf_of
from qnetc.core.spec import Limit, Spec, Tolerance
from qnetc.errors import QnetcError
from qnetc.targets import Target

Build = Callable[[Spec, str], Target]  # of a spec and a lowering; it gives the target that was met, or raises

# In units of about a microsecond. A trial may take what the refused build took, up to a limit, and this much more.
_TRIAL_WORK, _MOST_MATCHED_WORK = 6e6, 6e6
_TRIALS_IN_FULL = 2.5  # all trials together may take that many times as much
_LOOSEST = 0.1  # of the target's largest value: a model that may be further off is of no use

_SEPARATOR = re.compile(r"([;,] or |; |(?<=loosen the tolerance), )")
_VAGUE = ("loosen the tolerance", "a looser tolerance")
_SETTING = re.compile(r"(?:use )?(dtype|method|norm|outside|activation|interpolation): (\w+)|use (float64)")
_PART = re.compile(r"(abs|rel|ulp): ([0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?)")
_PARTS = ("abs", "rel", "ulp")


def against(target: Target) -> str:
    return target.reference + ", in the mean" * (target.spec.norm == "l1")


def loosening(tolerance: Tolerance, factor: float) -> str:
    """The clause for that multiple of a tolerance."""
    sizes = (Context(3, ROUND_CEILING).create_decimal(f"{float(part) * factor:.9g}") for part in astuple(tolerance))
    written = ", ".join(f"{key}: {float(size):.3g}" for key, size in zip(_PARTS, sizes, strict=True) if size)
    return f"loosen the tolerance to {{{written}}}"


def tried_hint(error: QnetcError, spec: Spec, lowering: str, build: Build, spent: float) -> str:
    """The error's hint, less every change that does not build within the limit of work. The refusal took `spent`."""
    each = _TRIAL_WORK + min(spent, _MOST_MATCHED_WORK)
    left, kept = _TRIALS_IN_FULL * each, ""
    mended, tried = set[str](), set[str]()
    for separator, clause in _clauses(error, spec):
        if changes := _changes(clause, spec):
            if mended & changes.keys() or clause in tried:
                continue
            meter = Meter(min(each, left / 2))  # so that no trial leaves nothing for the next
            builds = _builds(spec, lowering, changes, build, meter)
            left -= min(meter.spent, meter.most)
            tried.add(clause)
            if not builds:
                continue
            mended |= changes.keys()
        kept += separator + clause if kept else clause
    return kept


def _clauses(error: QnetcError, spec: Spec) -> Iterator[tuple[str, str]]:
    """Each with the words that join it to the one before. A looser tolerance gets figures."""
    words = ["", *_SEPARATOR.split(error.hint)]
    for separator, clause in zip(words[::2], words[1::2], strict=True):
        if clause not in _VAGUE:
            yield separator, clause
        elif spec.tolerance and has_tolerance(spec):
            excess = error.figures.get("excess") or error.figures.get("tolerance_used") or math.inf
            # With no measure of the miss, the looser trial comes first: its network is the smaller and the quicker.
            factors = [excess * more for more in (1.1, 4, 16, 256)] if 1 <= excess < math.inf else [1000, 30]
            size = max(astuple(spec.tolerance))
            factors = [factor for factor in factors if 1e-300 < size < 1e300 and size * factor < 1e300]
            yield from ((separator, loosening(spec.tolerance, factor)) for factor in factors)
        else:
            yield from ((separator, f"give `tolerance: {{abs: {n}, rel: {n}}}`") for n in ("1e-5", "1e-3"))


def _changes(clause: str, spec: Spec) -> dict[str, Any]:
    """What a clause says to change, by the field of the spec; or the `lowering`."""
    if setting := _SETTING.match(clause):
        return {setting[1] or "dtype": setting[2] or setting[3]}
    if lowering := re.match(r"use --lowering (\w+)", clause):
        return {"lowering": lowering[1]}
    if clause.startswith("raise ") and spec.limit:
        raised = {key: int(size) for key, size in re.findall(r"(bytes|degree) to ([0-9]+)", clause)}
        return {f"limit.{key}": size for key, size in raised.items()}
    if clause == "build without the limit":
        return {"limit": None}
    if parts := {key: Fraction(size) for key, size in _PART.findall(clause)}:
        is_added = spec.tolerance and clause.startswith("add ")
        old = dict(zip(_PARTS, astuple(spec.tolerance), strict=True)) if spec.tolerance and is_added else {}
        return {"tolerance": Tolerance(*((old | parts).get(key, Fraction(0)) for key in _PARTS))}
    return {}


def _changed(spec: Spec, changes: dict[str, Any]) -> Spec:
    fields = {key: value for key, value in changes.items() if key != "lowering" and "." not in key}
    if raised := {key.removeprefix("limit."): size for key, size in changes.items() if "." in key}:
        fields["limit"] = replace(spec.limit or Limit(), **raised)
    if "dtype" in fields:
        fields["half"] = None
    if "interpolation" in fields:
        fields["tables"] = {name: _changed(table, changes) for name, table in spec.tables.items()}
    document = dict(spec.document) | {key: value for key, value in fields.items() if isinstance(value, str)}
    if tolerance := fields.get("tolerance"):
        document["tolerance"] = {key: repr(float(size)) for key, size in zip(_PARTS, astuple(tolerance), strict=True)}
    return replace(spec, document=document, **fields)


def _builds(spec: Spec, lowering: str, changes: dict[str, Any], build: Build, meter: Meter) -> bool:
    """And, if the tolerance is changed, leaves a model that is of use."""
    changed = _changed(spec, changes)
    if spec.integers and "dtype" in changes:  # the target is enclosed in float64 already
        return False
    if changed.norm == "l1" and (changed.half or (changed.tolerance and changed.tolerance.ulps)):  # no spec has these
        return False
    try:
        with collecting_notes(), on_behalf_of("trying a hint"), metered_by(meter):
            announce("reading it")
            met = build(changed, changes.get("lowering", lowering))
    except (QnetcError, OutOfWorkError):
        return False
    largest = float(met.largest.max())
    return "tolerance" not in changes or not largest or met.allowance.at(largest) <= _LOOSEST * largest
