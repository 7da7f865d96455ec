"""The spans of the interpreter for special values hold what IEEE arithmetic gives."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from onnx import helper, numpy_helper

from qnetc.core.check.special import ONLY_NAN, FloatSpan, error_on, output_on
from qnetc.core.numerics.formats import FORMATS
from qnetc.core.program.accuracy import Smooth
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.operators import Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.scalar import Instruction, ScalarProgram
from qnetc.core.targets.special import SpecialRun

FORMAT, INF, NAN = FORMATS["float32"], np.inf, np.nan
REAL, WHOLE, TRUTH = np.dtype("float32"), np.dtype("int32"), np.dtype(bool)
POINTS = np.float32([-INF, -3e38, -2.5, -1e-40, 0, 1e-40, 1e-30, 0.1, 1, 3e38, INF])
X = (Op.INPUT, (), REAL, 0)


def program(*rows, **fields):
    return ScalarProgram([Instruction(*row) for row in rows], inputs=[0], outputs=[len(rows) - 1], **fields)


def constant(value, dtype=REAL):
    return Op.CONSTANT, (), dtype, value


def holds(span, y):
    return span.nan if np.isnan(y) else span.low <= float(y) <= span.high


def flush(x):
    return np.float32(0) if abs(x) < FORMAT.tiny else x


def spans():
    yield ONLY_NAN, [np.float32(NAN)]
    for i, j in itertools.combinations_with_replacement(range(len(POINTS)), 2):
        if j - i in (0, 1, 4):
            yield FloatSpan(float(POINTS[i]), float(POINTS[j])), POINTS[i : j + 1]


@pytest.mark.parametrize(
    ("op", "f", "dtype"),
    [
        (Op.ADD, np.add, REAL), (Op.SUB, np.subtract, REAL), (Op.MUL, np.multiply, REAL), (Op.DIV, np.divide, REAL),
        (Op.MAX, np.maximum, REAL), (Op.MIN, np.minimum, REAL),
        (Op.LESS, np.less, TRUTH), (Op.LESS_EQUAL, np.less_equal, TRUTH), (Op.EQUAL, np.equal, TRUTH),
    ],
)  # fmt: skip
def test_two_operands(op, f, dtype):
    is_arithmetic = op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV)
    for (span, xs), c, order in itertools.product(spans(), [*POINTS, np.float32(NAN)], (1, -1)):
        y = output_on(span, program(X, constant(float(c)), (op, (0, 1)[::order], dtype, None)), FORMAT)
        with np.errstate(all="ignore"):
            for x in xs:
                flushed = flush(f(*(flush(x), flush(c))[::order])) if is_arithmetic else f(*(x, flush(c))[::order])
                assert holds(y, f(*(x, c)[::order])) and holds(y, flushed), (x, c, y)


@pytest.mark.parametrize(
    ("op", "f"),
    [(Op.NEG, np.negative), (Op.ABS, np.abs), (Op.SQRT, np.sqrt), (Op.FLOOR, np.floor), (Op.CEIL, np.ceil),
     (Op.ROUND, np.rint)],
)  # fmt: skip
def test_one_operand(op, f):
    for span, xs in spans():
        y = output_on(span, program(X, (op, (0,), REAL, None)), FORMAT)
        with np.errstate(all="ignore"):
            assert all(holds(y, f(x)) for x in xs), (span, y)


def test_a_logarithm_has_its_assumed_error_and_range():
    log = program(X, (Op.SMOOTH, (0,), REAL, Smooth("Log")))
    y = output_on(FloatSpan(2.0, 2.0), log, FORMAT)
    assert y.low < np.log(2) * (1 - 7e-7) and np.log(2) * (1 + 7e-7) < y.high < 0.7
    assert output_on(FloatSpan(FORMAT.tiny, 1.0), log, FORMAT).nan


def test_a_product_may_be_fused():
    x = 1 + 2.0**-13
    rows = X, (Op.MUL, (0, 0), REAL, None), constant(-1.0), (Op.ADD, (1, 2), REAL, None)
    y = output_on(FloatSpan(x, x), program(*rows), FORMAT)
    assert (y.low, y.high) == (2**-12, Fraction(x) ** 2 - 1)


def test_a_selection_takes_either_side_that_its_condition_allows():
    rows = X, constant(0.0), (Op.LESS, (0, 1), TRUTH, None), constant(NAN), (Op.WHERE, (2, 3, 1), REAL, None)
    found = [output_on(FloatSpan(*ends), program(*rows), FORMAT) for ends in ((-2, -1), (-1, 1), (0, 1))]
    assert found == [ONLY_NAN, FloatSpan(0, 0, True), FloatSpan(0, 0)]


@pytest.mark.parametrize("x", [ONLY_NAN, FloatSpan(INF, INF), FloatSpan(-1.0, 0.0), FloatSpan(0.0, 2.0)])
def test_an_index_must_stay_in_its_table(x):
    rows = X, (Op.CAST, (0,), WHOLE, None), (Op.LOOKUP, (1,), REAL, 0)
    with pytest.raises(OutOfReachError, match="leave its table"):
        output_on(x, program(*rows, tables=[np.float32([1, NAN])]), FORMAT)
    assert output_on(FloatSpan(0.0, 1.5), program(*rows, tables=[np.float32([1, NAN])]), FORMAT) == FloatSpan(
        1, 1, True
    )


def test_an_integer_that_overflows_may_be_anything():
    rows = X, constant(2**30, WHOLE), (Op.ADD, (1, 1), WHOLE, None)
    assert output_on(ONLY_NAN, program(*rows), FORMAT).low == -(2**31)


def test_a_sum_overflows_only_from_half_an_ulp_past_the_largest_float():
    end, half = FloatSpan(-FORMAT.largest, -FORMAT.largest), 2.0**103
    assert output_on(end, program(X, constant(half * 0.75), (Op.SUB, (0, 1), REAL, None)), FORMAT) == end
    assert output_on(end, program(X, constant(half), (Op.SUB, (0, 1), REAL, None)), FORMAT).low == -INF


def test_a_zero_weight_does_not_hide_an_infinity():
    with pytest.raises(OutOfReachError, match="matrix product"):
        output_on(FloatSpan(INF, INF), program(X, constant(0.0), matrix_operands={0: "MatMul"}), FORMAT)


def test_only_the_runs_own_value_will_do():
    assert error_on(SpecialRun(1, 3, 1.5, 0.25), program(X), FORMAT) >= 1.75
    assert error_on(SpecialRun(1, 3, 2.5), program(X), FORMAT) >= 1.5
    assert error_on(SpecialRun(INF, INF, INF), program(X), FORMAT) == 0
    for run in (SpecialRun(INF, INF, -INF), SpecialRun(1, INF, INF), SpecialRun(NAN, NAN, 0), SpecialRun(1, 1, NAN)):
        with pytest.raises(OutOfReachError):
            error_on(run, program(X), FORMAT)
    with pytest.raises(OutOfReachError):  # zero times infinity is only perhaps NaN here
        error_on(SpecialRun(1, INF, NAN), program(X, constant(0.0), (Op.MUL, (0, 1), REAL, None)), FORMAT)


def test_a_result_that_would_round_up_to_the_least_normal_number_may_be_flushed():
    rows = X, constant(1 - 2.0**-24), (Op.MUL, (0, 1), REAL, None)
    assert output_on(FloatSpan(FORMAT.tiny, FORMAT.tiny), program(*rows), FORMAT) == FloatSpan(0, FORMAT.tiny)


@pytest.mark.parametrize(("ends", "x"), [(["zero"], INF), (["", "zero"], -INF), ([], INF), ([], -INF)])
def test_a_clip_that_leaves_out_an_end_keeps_no_infinity(ends, x):
    """onnxruntime gives the largest float there."""
    zero = {"zero": numpy_helper.from_array(np.float32(0))}
    clip = import_graph(Graph([helper.make_node("Clip", ["x", *ends], ["y"])], zero, {"x": ()}, ["y"]), FORMAT)
    with pytest.raises(OutOfReachError, match="leaves out an end"):
        error_on(SpecialRun(x, x, x), clip, FORMAT)
    assert error_on(SpecialRun(NAN, NAN, NAN), clip, FORMAT) == 0
