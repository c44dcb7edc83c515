"""`linearize`, against explicit Jacobians and real training."""

import numpy as np
import pytest
import spectral_rates as sr
import torch
from numpy.testing import assert_allclose
from spectral_rates.torch import linearize
from torch import nn
from torch.nn import functional
from torch.nn.utils import prune


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


class Apply(nn.Module):
    """A function of some layers and the inputs."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(*self.layers, *inputs)


class Cube(torch.autograd.Function):
    """It has no forward derivative."""

    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(context, u):
        return 3 * context.saved_tensors[0] ** 2 * u


def zeros(inputs, outputs):
    layer = nn.Linear(inputs, outputs)
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


def frozen(layer, name=""):
    (getattr(layer, name) if name else layer).requires_grad_(False)
    return layer


def normalised():
    layer = nn.BatchNorm1d(4)
    layer(torch.randn(9, 4) + 1)
    return layer


def jacobian(model, x):
    """One row at a time, by plain backpropagation."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    rows = (
        torch.autograd.grad(entry, weights, retain_graph=True, materialize_grads=True)
        for entry in model(x).ravel()
    )
    return torch.stack([torch.cat([part.to_dense().ravel() for part in row]) for row in rows])


def assert_close(ours, expected):
    assert_allclose(ours, expected.detach(), rtol=0, atol=1e-12)


GENERAL = {
    "one output": lambda: nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 1)),
    "buffers": lambda: nn.Sequential(normalised(), nn.Dropout(), frozen(nn.Linear(4, 2), "bias")),
    "unused": lambda: Apply(lambda a, b, x: a(x), nn.Linear(4, 2), nn.Linear(1, 1)),
    "tanh after zeros": lambda: nn.Sequential(zeros(4, 2), nn.Tanh()),
    "in place after zeros": lambda: Apply(lambda a, x: a(x).mul_(2), zeros(4, 2)),
    "called twice": lambda: Apply(lambda a, x: a(a(x)), nn.Linear(4, 4)),
    "tied": lambda: Apply(lambda a, x: a(x @ a.weight), nn.Linear(4, 4)),
    "sequence": lambda: nn.Sequential(nn.Unflatten(1, (2, 2)), nn.Linear(2, 3)),
    "pruned": lambda: prune.random_unstructured(nn.Linear(4, 2), "weight", 0.5),
    "custom": lambda: Apply(lambda a, x: Cube.apply(a(x)), nn.Linear(4, 2)),
    "recurrent": lambda: Apply(lambda a, x: a(torch.stack(x.chunk(2, 1)))[0][-1], nn.LSTM(2, 2)),
    "attention": lambda: nn.Sequential(
        nn.Unflatten(1, (2, 2)),
        nn.Linear(2, 4),
        nn.TransformerEncoderLayer(4, 2, 4, batch_first=True),
        nn.Flatten(),
        nn.Linear(8, 1),
    ),
}


@pytest.mark.parametrize("name", GENERAL)
def test_products_are_those_of_the_jacobian_at_the_time_of_the_call(name):
    model, x = GENERAL[name]().double().eval(), torch.randn(7, 4).double()
    output, matrix = model(x), jacobian(model, x)
    y, k = torch.randn_like(output), output[0].numel()
    problem = linearize(model, x, y, chunk=3)
    assert problem.pop("outputs", None) == (k if k > 1 else None)
    assert_close(problem.pop("target"), (y - output).ravel())
    assert all(weight.grad is None for weight in model.parameters())

    for tensor in [*filter(lambda w: w.requires_grad, model.parameters()), *model.buffers()]:
        tensor.data.add_(1)
    model.train()
    (forward, backward), (u, v) = problem.pop("design"), map(torch.randn, matrix.shape)
    with torch.inference_mode():
        assert_close(forward(v.double()), matrix @ v.double())
        assert_close(backward(u.double()), u.double() @ matrix)
    assert not problem and all(layer.training for layer in model.modules())


PROBES = {
    "plain": (lambda: nn.Linear(4, 3), 5),
    "compiled": (lambda: torch.compile(nn.Linear(4, 2), backend="eager"), 5),
    "no bias": (lambda: nn.Linear(4, 1, bias=False), 4),
    "frozen bias": (lambda: frozen(nn.Linear(4, 2), "bias"), 4),
    "frozen weight": (lambda: frozen(nn.Linear(4, 2), "weight"), 1),
    "squeezed": (lambda: Apply(lambda a, x: a(x).squeeze(), nn.Linear(4, 1)), 5),
    "backbone": (lambda: nn.Sequential(frozen(nn.Linear(4, 6)), nn.ReLU(), nn.Linear(6, 3)), 7),
}


@pytest.mark.parametrize("name", PROBES)
def test_a_probe_is_a_dense_problem_whose_descent_is_the_real_one(name):
    (make, columns), x = PROBES[name], torch.randn(10, 4).double()
    model = make().double()
    y = torch.randn_like(model(x))
    problem = linearize(model, x, y, chunk=3)
    assert problem.keys() == {"design", "target"} and problem["design"].shape == (10, columns)
    assert problem["target"].shape == y.shape
    change = sr.solve(**problem, method="gd:lr=0.01", steps=5, rtol=0).solution
    expected = y - problem["target"] + problem["design"] @ torch.tensor(change)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(5):
        optimiser.zero_grad()
        ((model(x) - y).square().sum() / 2).backward()
        optimiser.step()
    assert_close(expected, model(x))


def test_a_float32_network_is_solved_in_its_own_precision():
    model, x = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2)), torch.randn(5, 4)
    problem = linearize(model, x.double().numpy(), np.ones((5, 2)))
    assert problem.pop("outputs") == 2 and problem["target"].dtype == torch.float32
    run = sr.solve(**problem)
    assert run.done
    assert_allclose(jacobian(model, x).numpy() @ run.solution, problem["target"], atol=1e-3)


def test_labels_several_inputs_and_inference_tensors():
    def forward(table, head, words, x):
        sizes.append(len(x))
        return head(table(words) + x)

    sizes, model = [], Apply(forward, frozen(nn.Embedding(5, 4)), nn.Linear(4, 3)).bfloat16()
    with torch.inference_mode():
        words, x, labels = torch.arange(40) % 5, torch.randn(40, 4), torch.arange(40) % 2
        problem = linearize(model, (words, x), labels, chunk=16)
    assert max(sizes) == 16
    outputs = model(words.clone(), x.bfloat16()).float()
    assert_close(problem["target"], torch.eye(3)[labels] - outputs)


def test_targets_that_do_not_fit_are_refused():
    x, gap = torch.randn(6, 4), torch.tensor([0, 0, np.nan, 0, 0, 0])[:, None]
    for outputs, targets, message in [
        (1, torch.ones(6), r"targets.reshape\(6, 1\)"),
        (3, torch.ones(6), "class labels as a vector of integers"),
        (3, torch.ones(6, 1), r"\(6, 1\), but the model's outputs have \(6, 3\)"),
        (3, torch.ones(5, 3), "5 rows, but inputs has 6"),
        (3, torch.arange(6), "row 4 of targets has the label 3"),
        (3, -torch.arange(6), "row 2 of targets has the label -1"),
        (1, gap, "row 3 of targets is not finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            linearize(nn.Linear(4, outputs), x, targets)
    with pytest.raises(ValueError, match="row 3 of the model's output is not finite"):
        linearize(nn.Linear(4, 1), x + gap, torch.ones(6, 1))
    with pytest.raises(TypeError, match="inputs is a sparse tensor"):
        linearize(nn.Linear(4, 1), x.to_sparse(), torch.ones(6, 1))


def test_a_model_that_is_no_fixed_function_of_each_sample_is_refused():
    def before(layer):
        return nn.Sequential(layer, zeros(4, 1))

    untracked = nn.BatchNorm1d(4, track_running_stats=False).eval()
    for model, error, message in [
        (before(nn.Dropout()), ValueError, r"'0' \(Dropout\).*model.eval"),
        (before(nn.BatchNorm1d(4)), ValueError, r"'0' \(BatchNorm1d\).*model.eval"),
        (before(untracked), ValueError, "track_running_stats"),
        (before(Apply(functional.dropout)), ValueError, "different results"),
        (before(Apply(lambda x: x - x.mean(0))), ValueError, "rest of its batch"),
        (before(nn.utils.spectral_norm(nn.Linear(4, 4))), ValueError, "buffer '0.weight_u'"),
        (frozen(nn.Linear(4, 1)), ValueError, "no weight"),
        (nn.LazyLinear(1), ValueError, "call the model once"),
        (Apply(lambda a, x: a(x).detach(), zeros(4, 1)), ValueError, "does not depend"),
        (Apply(lambda a, x: a(x).sum(), zeros(4, 1)), ValueError, "a row for each"),
        (Apply(lambda a, x: (a(x),), zeros(4, 1)), TypeError, "returned a tuple"),
        (before(nn.Linear(4, 4)).bfloat16(), TypeError, "'0.weight' is in torch.bfloat16"),
        (torch.sin, TypeError, "torch.nn.Module"),
    ]:
        with pytest.raises(error, match=message):
            linearize(model, torch.randn(9, 4), torch.ones(9, 1))
