import numpy as np
import pytest
from scipy import interpolate, special

import qnetc
from qnetc.backends.c import instruction_sets
from qnetc.backends.machines import VectorLoop, machine_for
from qnetc.readers import read_spec
from qnetc.synthesis.choice import candidates
from qnetc.synthesis.fitting.planner import fit_cells
from qnetc.synthesis.methods import cells
from qnetc.synthesis.network import Locator, Ramp, evaluate
from qnetc.targets import Target

MIXED = {"abs": 1e-6, "rel": 1e-6}


@pytest.fixture
def fit_for():
    with instruction_sets.preferring("avx512"):
        yield instruction_sets.preferred.set


def spec_of(formula, domain, tolerance=MIXED, **keys):
    return {"function": formula, "domain": {"x": domain}, "tolerance": tolerance, **keys}


def first_network(spec):
    return next(candidates(Target(read_spec(spec)), "auto", machine_for("kernel"))).network


def points(low, high):
    sizes = 10 ** np.random.default_rng(0).uniform(-30, 30, 2000)
    x = np.concatenate([np.linspace(low, high, 20001), sizes, -sizes, [0, -1, 1]]).astype(np.float32)
    return x[(low <= x.astype(float)) & (x.astype(float) <= high)]


@pytest.mark.parametrize(
    ("formula", "truth", "domain", "instructions"),
    [
        ("lgamma(x)", special.gammaln, [0.5, 100], "avx2"),
        ("log(x)", np.log, [0.01, 100], "avx512"),
        ("erfinv(x)", special.erfinv, [-0.999, 0.999], "avx512"),
        ("tanh(x)", np.tanh, [-1e30, 1e30], "avx512"),
        ("sin(x)", np.sin, [10000, 10020], "neon"),
        ("exp(-x^2)", lambda x: np.exp(-x * x), [-7, 3], "avx512"),
        ("Piecewise((-exp(x), x < 0), (exp(-x), True))", lambda x: np.copysign(np.exp(-abs(x)), x), [-5, 8], "avx512"),
        ("Max(cos(3x), x/2)", lambda x: np.maximum(np.cos(3 * x), x / 2), [-2, 9], "plain"),
    ],
)
def test_a_function_keeps_its_tolerance_and_takes_any_input(formula, truth, domain, instructions, fit_for, holds):
    fit_for(instructions)
    model = qnetc.build(spec_of(formula, domain), lowering="kernel")
    holds(model, truth, points(*domain), absolute=1e-6, relative=1e-6)
    assert np.isnan(model([-np.inf, np.inf, np.nan])).all()


@pytest.mark.parametrize(("dtype", "tolerance", "most"), [("float32", MIXED, 32), ("float64", 1e-11, 16)])
def test_the_cells_fit_in_registers(dtype, tolerance, most, fit_for):
    (bank,) = first_network(spec_of("digamma(x)", [1, 30], tolerance, dtype=dtype)).nodes
    assert most / 2 < len(bank.partitions[0]) <= most


def test_small_registers_give_way_to_one_read_of_a_row(fit_for):
    fit_for("avx2")
    (bank,) = first_network(spec_of("j0(x)", [0, 200], 1e-5)).nodes
    assert bank.degrees[0] <= 3


def test_a_short_range_needs_no_table(fit_for):
    (bank,) = first_network(spec_of("exp(x)", [0, 0.5])).nodes
    assert len(bank.partitions[0]) == 1


def test_odd_and_even_outputs_share_the_cells_of_one_half(fit_for):
    spec = spec_of({"s": "sin(x) + x/1e12", "c": "cos(x)"}, [-45, 48])  # with a drift, it does not repeat
    network, x = first_network(spec), points(-45, 48)
    assert network.nodes[0].mirror.signs == (-1, 1)
    truth = np.column_stack([np.sin(x.astype(float)), np.cos(x.astype(float))])
    assert np.abs(evaluate(network, x[:, None]) - truth).max() < 2e-6
    assert first_network(spec_of("sin(x) + x/1e12 + 1e-5", [-48, 48])).nodes[0].mirror is None


def test_indices_stay_in_range_without_a_guard(fit_for):
    model = qnetc.build(spec_of("erfinv(x)", [-0.99, 0.99], outside="extrapolate"), lowering="kernel")
    x = np.random.default_rng(0).integers(0, 2**32, 5000, np.uint32).view(np.float32)
    assert model(np.append(x, np.float32([np.inf, -np.inf, np.nan]))).shape == (5003,)


def test_a_stage_of_a_formula_may_be_folded(fit_for, holds):
    spec = {"function": "y*cos(x*y)", "domain": {"x": [-5, 6], "y": [1, 3]}, "tolerance": 1e-4}
    assert any(getattr(node, "mirror", None) for node in first_network(spec).nodes)
    x, y = np.random.default_rng(0).uniform([-5, 1], [6, 3], (5000, 2)).T
    holds(qnetc.build(spec, lowering="kernel"), lambda x, y: y * np.cos(x * y), x, y, absolute=1e-4)


def test_an_even_grid_reads_no_centres_and_holds_at_its_knots(fit_for, holds):
    axes = [np.linspace(-20, 50, 8), np.linspace(0, 1, 11), np.linspace(1, 3, 5)]
    values, knots = np.random.default_rng(0).random((8, 11, 5)), [a.ravel() for a in np.meshgrid(*axes, indexing="ij")]
    samples = dict(zip("uvwf", [*knots, values.ravel()], strict=True))
    spec = {"samples": samples, "inputs": list("uvw"), "outputs": ["f"], "interpolation": "linear", "tolerance": 2e-5}
    assert all(partition.locator.anchored for partition in first_network(spec).nodes[0].partitions)
    table = interpolate.RegularGridInterpolator(axes, values)
    columns = [np.append(k, np.random.default_rng(j).uniform(k[0], k[-1], 2000)) for j, k in enumerate(knots)]
    holds(qnetc.build(spec, lowering="kernel"), lambda *x: table(x), *columns, absolute=2e-5)


def test_the_cells_of_the_plain_graph_stand_by(monkeypatch, holds):
    monkeypatch.setattr(
        cells, "fit_cells", lambda fitter, own, most: None if own.fuses else fit_cells(fitter, own, most)
    )
    holds(qnetc.build(spec_of("sin(x)", [0, 9]), lowering="kernel"), np.sin, points(0, 9), absolute=1e-6, relative=1e-6)


@pytest.mark.parametrize(("name", "held"), [("avx512", 32), ("avx2", 8), ("neon", 8)])
def test_a_table_costs_more_each_time_that_it_outgrows_its_place(name, held):
    costs = VectorLoop(instructions=instruction_sets.INSTRUCTION_SETS[name])
    sizes = (2, held, held + 1, 1000, 100_000)
    few, full, spilled, near, far = (costs.bank([(Locator((Ramp(0, 1, 0, 1),)), n)], 3, "float32") for n in sizes)
    assert few == full < min(spilled, near) and near < far


def test_cells_of_single_floats_are_never_found_by_a_rounded_product(holds):
    spec = {"function": "log(1 - x)", "domain": {"x": [0.5, 0.9999999]}, "tolerance": 1e-5}
    holds(qnetc.build(spec), lambda x: np.log1p(-x), 1 - np.geomspace(1.2e-7, 0.5, 2000), absolute=1e-5)
