"""Mutants of the strict reading, and of the proof of the optimized graph."""

WHAT_RUNS = "core/program/test_what_runs"

# fmt: off
GROUPS = [
    ("core/program/well_formed.py", f"{WHAT_RUNS} meaning or bool or old_file", [
        ("model.ir_version > 3 and", "False and"),
        ("attribute.i not in (0, 1)", "False"),
        ("onnx.checker.check_model(copy)", "pass"),
        ("tensor.data_type not in _TYPES", "False"),
        ("[*stored, *tensor.raw_data]", "stored"),
        ("max(stored) <= high", "max(stored) <= high + 1"),
    ]),
    ("core/program/trace.py", f"{WHAT_RUNS} meaning", [
        ("graph = graph.with_dead_nodes()", "pass"),
        ("build.require_finite(self._refs[n])", "pass"),
    ]),
    ("core/program/matching.py", f"{WHAT_RUNS} programs", [
        ("second.program.moved_scale > first.program.moved_scale", "False"),
        ("second.unread(second.program.ancestors(second.outputs))", "()"),
        ("images[n] != image and", "False and"),
        ("table.tobytes()", "len(table)"),
        ("flip * known.setdefault", "known.setdefault"),
        ("(number, flip * w)", "(number, abs(w))"),
    ]),
    ("core/check/prove.py", f"{WHAT_RUNS} larger", [
        ("np.maximum(first.bound, second.bound)", "first.bound"),
        ("np.maximum(first.ratio, second.ratio)", "second.ratio"),
    ]),
]
# fmt: on
UNKILLABLE = []
