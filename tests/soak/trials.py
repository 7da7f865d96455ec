"""The kinds of trial. Each takes a seed, and names its outcome unless a false claim raises `BoundExceededError`."""

import math
import random
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import onnx
from onnx import numpy_helper
from oracles import cases, judge, lookups, tables
from oracles.graphs import RandomGraph, random_domain

from qnetc.artifact.record import read_record
from qnetc.commands.build import compile_target
from qnetc.core.check import OutOfReachError
from qnetc.core.numerics.formats import FORMATS, Format
from qnetc.core.progress import within
from qnetc.errors import QnetcError, UndecidedError

DTYPES = ("float32", "float64")
PLAIN_DOUBLE = Format("float64", np.float64, np.int64)  # as on platforms whose long double is only a double
_FAMILIES = cases.FAMILIES | tables.FAMILIES | {"lookup": lookups.lookup}
_TRIALS_PER_MODEL = 10  # neighbouring seeds tamper with the same model
_SWAPS = {"Add": "Sub", "Sub": "Add", "Max": "Min", "Min": "Max", "Less": "LessOrEqual", "Relu": "Abs", "Mul": "Add"}


def _outcome(proof):
    return "proved" if proof.holds else "bounded" if math.isfinite(proof.bound) else "undecided"


def boxes(seed, seconds=None):
    """The interpreter alone, on a graph of any operators."""
    rng = random.Random(f"boxes {seed}")
    format, domain = (
        rng.choice([FORMATS["float32"], *FORMATS.values(), PLAIN_DOUBLE]),
        random_domain(rng, rng.randint(1, 3)),
    )
    graph = RandomGraph(rng, format.name, domain, rng.randint(1, 8), wild=True)
    model = graph.model([graph.signals[-1], rng.choice(graph.signals)])
    order, signs = rng.choice([1, 2, 5]), rng.random() < 0.5
    try:
        valid = judge.check_boxes(model, *judge.random_boxes(rng, domain, format, 5), rng, order, signs, emulations=1)
    except OutOfReachError:
        valid = 0
    return "bounded" if valid else "undecided"


def graph(seed, seconds=None):
    """A whole proof of a random graph against the formula that it computes, so that rounding is all the error."""
    rng = random.Random(f"graph {seed}")
    dtype, domain = rng.choice(DTYPES), random_domain(rng, rng.choice([1, 1, 2, 3]))
    made = RandomGraph(rng, dtype, domain, rng.randint(1, 6), polynomial=len(domain) > 1 or rng.random() < 0.5)
    size = float(np.abs(made.signals[-1].samples).max() + 1e-3) * FORMATS[dtype].unit * 2 ** rng.uniform(-2, 8)
    keys = {"tolerance": size, "norm": "l1" if len(domain) == 1 and rng.random() < 0.1 else "max"}
    case = cases.formula_case([made.signals[-1].formula], domain, dtype, **keys)
    return _outcome(judge.attack(made.model(made.signals[-1:]), case, rng, seconds=seconds))


def enclosure(seed, seconds=None):
    """What the checker takes a target to be."""
    rng = random.Random(f"enclosure {seed}")
    families = [cases.function, cases.table, cases.smooth_table, cases.polynomial, cases.many_polynomial]
    families += tables.FAMILIES.values()
    case = rng.choice([*families * 2, cases.many_function])(rng, rng.choice(DTYPES))
    judge.check_enclosure(judge.target_of(case), case.truth, rng)
    return "bounded"


def lookup_enclosure(seed, seconds=None):
    rng = random.Random(f"lookup enclosure {seed}")
    lookups.check(rng, rng.choice(DTYPES))
    return "bounded"


def _built(families, rng, seconds):
    case = _FAMILIES[rng.choice(families)](rng, rng.choice(DTYPES))
    lowering, target = rng.choice(["fast", "kernel", "layers"]), judge.target_of(case)
    try:
        with within(seconds):
            model = compile_target(target, target.spec.method, lowering).onnx
    except UndecidedError as error:
        judge.require("beyond the proved bound" not in error.cause, lambda cause=error.cause: f"{case.spec}: {cause}")
        raise
    record = read_record(model, "the model")
    return case, target.with_allowance(record.allowance), model, record


def spec(family, seed, seconds=None):
    """A build, and the certificate that it stores."""
    rng = random.Random(f"{family} {seed}")
    case, target, model, record = _built([family], rng, seconds)
    judge.check_proof(model, case, target, record.certificate["bound"], record.certificate["tolerance_used"], rng)
    return "proved"


@lru_cache(maxsize=2)
def _victim(families, number):
    """A built model; a spec that cannot be met gives way to the next."""
    rng = random.Random(f"{families} {number}")
    for _ in range(20):
        try:
            built = _built(families, rng, None)
        except QnetcError:
            continue
        if built[2].ByteSize() < 30_000:
            return built
    raise RuntimeError("twenty specs in a row were not built")


def damage(model, rng):
    """A copy with one weight nudged, flipped or ruined, one operator swapped, or one wire moved."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    nodes, kind = model.graph.node, rng.random()
    if kind < 0.1 and (swappable := [node for node in nodes if node.op_type in _SWAPS]):
        node = rng.choice(swappable)
        node.op_type = _SWAPS[node.op_type]
    elif kind < 0.2 and len(alike := [node for node in nodes if node.op_type in ("Add", "Mul")]) > 1:
        first, second = (alike[k] for k in sorted(rng.sample(range(len(alike)), 2)))
        second.input[0] = first.output[0]
    else:
        tensor = rng.choice(model.graph.initializer)
        array = numpy_helper.to_array(tensor).copy()
        k = rng.choice(np.flatnonzero(array) if array.any() and rng.random() < 0.8 else range(array.size))
        old = array.flat[k]
        if array.dtype.kind == "f":
            nudged = old + (old or 1) * np.finfo(array.dtype).eps * rng.choice([-1, 1]) * 2 ** rng.uniform(0, 12)
            ruined = rng.choice([0, -old, 2 * old, np.inf, np.nan, np.finfo(array.dtype).tiny / 4, 1e30])
            array.flat[k] = nudged if rng.random() < 0.8 else ruined
        else:
            array.flat[k] = old + rng.choice([-1, 1])
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    return model


def damaged(seed, seconds=None):
    case, target, model, record = _victim(tuple(cases.FAMILIES), seed // _TRIALS_PER_MODEL)
    rng = random.Random(f"damaged {seed}")
    with np.errstate(all="ignore"):
        model = damage(model, rng)
    if not judge.runners(model):  # verify refuses it before any proof
        return "refused"
    return _outcome(judge.attack(model, case, rng, record.hints, target, seconds))


def falsify(hints, model, rng):
    """Hints that are swapped, or point at a neighbouring tensor, a twin column or anything at all."""
    hints, k, kind = list(hints), rng.randrange(len(hints)), rng.randrange(5)
    producers = {node.output[0]: node for node in model.graph.node}

    def near(column):
        name, index = column
        readers = [node.output[0] for node in model.graph.node if name in node.input]
        sources = [n for n in producers[name].input if n in producers] if name in producers else []
        names = rng.choice([readers, sources, sources, [name], list(producers)]) or [name]
        return rng.choice(names), index + (rng.choice([-1, 1]) if names == [name] else 0)

    if kind == 0:
        rng.shuffle(hints)
    elif kind == 1:
        hints[k] = replace(hints[k], aims=tuple(aim.scaled(10.0 ** rng.choice([-1, 3, 9])) for aim in hints[k].aims))
    elif kind == 2:
        hints[k] = replace(hints[k], argument=near(hints[k].argument))
    elif kind == 3:
        hints[k] = replace(hints[k], results=tuple(map(near, hints[k].results)))
    else:
        hints[k] = replace(hints[k], results=rng.choice(hints).results)
    return hints


def false_hints(seed, seconds=None):
    """Half of the models are damaged too, so that their hints are stale."""
    case, target, model, record = _victim(("many_function", "many_relative"), seed // _TRIALS_PER_MODEL)
    rng = random.Random(f"hints {seed}")
    hints = falsify(record.hints, model, rng) if record.hints else ()
    with np.errstate(all="ignore"):
        model = damage(model, rng) if rng.random() < 0.5 else model
    if not judge.runners(model):
        return "refused"
    return _outcome(judge.attack(model, case, rng, hints, target, seconds))


KINDS = {
    **{trial.__name__: trial for trial in (boxes, graph, enclosure, lookup_enclosure, damaged, false_hints)},
    **{family: partial(spec, family) for family in _FAMILIES},
}
