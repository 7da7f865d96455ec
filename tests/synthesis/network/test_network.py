import numpy as np
import onnx
import pytest

from qnetc.backends.machines import LOWERINGS, machine_for
from qnetc.backends.onnx import Guard, simplify
from qnetc.runtime.sessions import onnxruntime_runner
from qnetc.synthesis.network import Layered, Linear, Locator, NetworkBuilder, Partition, describe, evaluate

UNGUARDED = Guard("extrapolate", [-1, -1], [1, 1])


def random_network(seed):
    rng, net = np.random.default_rng(seed), NetworkBuilder(2, "float64")
    signals = [net.input(0), net.input(1)]

    def form():
        return (
            sum((signals[k] * rng.normal() for k in rng.integers(len(signals), size=2)), Linear((), rng.normal())) * 0.4
        )

    starts = np.array([-1, -0.2, 0.5])
    cells = Partition(starts, 1.0, starts + 0.2, None, Locator(steps=tuple(starts[1:])))
    whole = Partition(starts[:1], 1.0, np.zeros(1), np.full(1, 2.0), Locator())
    signals += net.bank(signals[:2], (cells, whole), rng.normal(size=(2, 3, 2, 3, 1)))
    for _ in range(8):
        g, activation = form() if rng.random() < 0.6 else None, rng.choice(["identity", "relu"]).item()
        signals.append(net.neuron(form(), g, rng.normal(), norm=rng.choice([0, 0.5]), activation=activation))
    return net.finish([form(), signals[-1]])


def test_a_network_prints_as_it_was_built():
    net = NetworkBuilder(1, "float32")
    x = net.input(0)
    product = net.neuron(net.neuron(x - 1, x + 2), net.neuron(x, x, 0.5), activation="relu")
    assert net.neuron(x, x, 0.5) == net.neuron(x, x, 0.5)
    assert describe(net.finish([product * 3 - x])) == [
        "n0 = (x0 - 1)(x0 + 2)",
        "n1 = (x0)(x0) + 0.5",
        "n2 = relu((n0)(n1))",
        "y0 = 3*n2 - x0",
    ]


def test_unread_neurons_are_dropped():
    net = NetworkBuilder(1, "float32")
    net.neuron(net.input(0), net.input(0))
    assert describe(simplify(net.finish([net.neuron(net.input(0) + 1)]))) == ["n0 = x0 + 1", "y0 = n0"]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("lowering", LOWERINGS)
def test_both_lowerings_compute_what_the_evaluator_does(lowering, seed):
    network, x = random_network(seed), np.random.default_rng(seed).uniform(-1, 1, (200, 2))
    model = machine_for(lowering).lower(simplify(network), UNGUARDED).model
    onnx.checker.check_model(model, full_check=True)
    np.testing.assert_allclose(onnxruntime_runner(model)(x), evaluate(network, x), 1e-9, 1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_the_counts_are_those_of_the_emitted_layers(seed):
    network = simplify(random_network(seed))
    model = onnx.shape_inference.infer_shapes(machine_for("layers").lower(network, UNGUARDED).model)
    widths = {value.name: value.type.tensor_type.shape.dim[1].dim_value for value in model.graph.value_info}
    emitted = tuple(widths[node.output[0]] for node in model.graph.node if node.op_type == "Relu")
    assert Layered(network).counts().widths == emitted
