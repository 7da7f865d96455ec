"""Trials of formulas in several variables that do not separate: their atlases, and the models built on them."""

import random

from oracles import coupled, judge

from qnetc.artifact.record import read_record
from qnetc.commands.build import compile_target
from qnetc.core.progress import within
from qnetc.errors import InputError, UndecidedError


def trial(seed, seconds=None):
    rng = random.Random(f"coupled {seed}")
    case = coupled.random_case(rng, rng.choice(["float32", "float32", "float64"]))
    try:
        with within(seconds):
            target = judge.target_of(case)
    except InputError as error:
        judge.require("limit of work" in error.cause, lambda cause=error.cause: f"{case.spec} is refused: {cause}")
        raise
    judge.check_enclosure(target, case.truth, rng)
    if rng.random() < 0.6:
        return "bounded"
    try:
        with within(seconds):
            model = compile_target(target, target.spec.method, rng.choice(["fast", "kernel", "layers"])).onnx
    except UndecidedError as error:
        judge.require("beyond the proved bound" not in error.cause, lambda cause=error.cause: f"{case.spec}: {cause}")
        raise
    certificate = read_record(model, "the model").certificate
    judge.check_proof(model, case, target, certificate["bound"], certificate["tolerance_used"], rng)
    return "proved"


KINDS = {"coupled": trial}
