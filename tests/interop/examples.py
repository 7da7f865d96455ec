"""The examples, each built once, and the ways of running them."""

import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import onnx

import qnetc
from qnetc.artifact.record import require_record
from qnetc.runtime.observe import observe
from qnetc.runtime.others import RUNTIMES, open_runner
from qnetc.targets import Target

FOLDER = Path(__file__).parents[2] / "examples"
NAMES = sorted(path.stem for path in FOLDER.glob("*.yaml"))
OPTIMIZERS = ("onnxscript", "onnxslim")
WAYS = (*RUNTIMES, *OPTIMIZERS)


@dataclass(frozen=True)
class Example:
    model: qnetc.Model
    target: Target

    def observed(self, run):
        return observe(run, self.target, 2**15)


@cache
def example(name, lowering="fast"):
    model = qnetc.build(FOLDER / f"{name}.yaml", lowering=lowering)
    record = require_record(model.onnx, name)
    return Example(model, Target(record.spec).with_allowance(record.allowance))


def optimized(model: onnx.ModelProto, optimizer):
    import onnxscript.optimizer
    import onnxslim

    return {"onnxscript": onnxscript.optimizer.optimize, "onnxslim": onnxslim.slim}[optimizer](copy.deepcopy(model))


def runner(model: onnx.ModelProto, way):
    """What an optimizer gives is run in onnxruntime."""
    return open_runner(optimized(model, way), "onnxruntime") if way in OPTIMIZERS else open_runner(model, way)
