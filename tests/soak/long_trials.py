"""Trials of targets with many periods, branches or terms: a build, and then a damaged copy of it."""

import random
from functools import partial

import numpy as np
from oracles import judge
from oracles.long_targets import FAMILIES
from soak.trials import DTYPES, damage

from qnetc.artifact.record import read_record
from qnetc.commands.build import compile_target
from qnetc.core.progress import within
from qnetc.errors import UndecidedError


def trial(family, seed, seconds=None):
    rng = random.Random(f"{family} {seed}")
    case = FAMILIES[family](rng, rng.choice(DTYPES))
    try:
        with within(seconds):
            target = judge.target_of(case)
            model = compile_target(target, "auto", rng.choice(["fast", "kernel"])).onnx
    except UndecidedError as error:
        judge.require("beyond the proved bound" not in error.cause, lambda cause=error.cause: f"{case.spec}: {cause}")
        raise
    record = read_record(model, "the model")
    judge.check_proof(model, case, target, record.certificate["bound"], record.certificate["tolerance_used"], rng)
    with np.errstate(all="ignore"):
        model = damage(model, rng)
    if judge.runners(model):
        judge.attack(model, case, rng, record.hints, target, seconds)
    return "proved"


KINDS = {family: partial(trial, family) for family in FAMILIES}
