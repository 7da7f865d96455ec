"""The stages of `kernel`: build or prove the model, compile its graph, and hold a run of the code against the proof."""

from dataclasses import replace

import onnx

from qnetc.artifact.compiled import Compiled
from qnetc.artifact.kernel import Kernel
from qnetc.artifact.report import FAITHFUL_COMPILER, Report
from qnetc.commands.verify import Options, require_success, verify_model
from qnetc.core.spec import Spec


def kernel_of_spec(spec: Spec) -> Kernel:
    from qnetc.commands.build import compile_spec  # so that a model's kernel does not load the constructions

    model = compile_spec(spec, "kernel", runtime="native")
    return _compiled(model.onnx, model.report)


def kernel_of_model(model: onnx.ModelProto, label: str) -> Kernel:
    report = verify_model(model, label, None, Options(runtime="native"))
    require_success(report, label, "it gets no kernel")
    return _compiled(model, report)


def _compiled(model: onnx.ModelProto, report: Report) -> Kernel:
    report = replace(report, assumes=(*report.assumes, FAITHFUL_COMPILER))
    return Kernel(Compiled(model.SerializeToString(), report), report.name or "kernel")
