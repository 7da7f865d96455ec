"""Mutants of the ulps and of the last rounding to 16 bits."""

STEP = "core/check/test_last_step"
CASTS = "core/program/test_edge_casts"

# fmt: off
GROUPS = [
    ("core/check/last_step.py", STEP, [
        ("format.largest + format.ulp(format.largest) / 2", "format.largest + format.ulp(format.largest)"),
        ("reach = (high + error) * UP", "reach = high * UP"),
        ("error + format.ulp(reach) / 2", "error + format.ulp(reach) / 4"),
        ("format.ulp(reach) / 2 + arithmetic.tiny", "format.ulp(reach) / 2"),
        ("np.maximum(ulp / 2, error)", "ulp / 2"),
        ("np.maximum(ulp / 2, error)", "error"),
        ("error) + arithmetic.tiny if", "error) if"),
        ("np.maximum(-least, most)", "most"),
        ("promise.at(low), by_corners", "promise.at(high), by_corners"),
        ("np.isfinite(error) & (share > 0), error / share", "np.isfinite(error) & (share > 0), 2 * error / share"),
        (", (last / format.unit / 2, last / 2))", ",)"),
        ("((first / format.unit, first), (last / format.unit / 2, last / 2))", "((last / format.unit / 2, last / 2),)"),
        ("(below, 2 * below)", "(2 * below,)"),
        ("(below, 2 * below)", "(below,)"),
    ]),
    ("core/numerics/formats.py", STEP, [("np.frexp(magnitude)[1]", "np.frexp(magnitude)[1] + 1")]),
    ("core/targets/promise.py", STEP, [("relative + ulps * unit))", "relative + 2 * ulps * unit))")]),
    ("core/program/edge_casts.py", CASTS, [
        ("if not set(node.input).isdisjoint(graph.inputs) and", "if False and"),
        ("if not set(node.input).isdisjoint(graph.outputs):", "if False:"),
        ("if rounded != set(graph.outputs):", "if False:"),
    ]),
]
UNKILLABLE = []
