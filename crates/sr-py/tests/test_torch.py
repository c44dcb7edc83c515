"""The optimiser, and tensors as input."""

import copy
import io
import subprocess
import sys

import numpy as np
import pytest
import spectral_rates as sr
import torch
from numpy.testing import assert_allclose
from spectral_rates.torch import Scheduled


@pytest.mark.parametrize(
    "method",
    ["gd", "hb", "nag", "jacobi", "jacobi-asymptotic", "scheduled-gd", "chebyshev", "tuned"],
)
def test_it_reproduces_our_iterates_on_a_mean_loss(method, rng):
    x, y = (
        torch.tensor(rng.normal(size=(50, 20)) * rng.random(20) ** 2),
        torch.tensor(rng.normal(size=50)),
    )
    problem = {"design": x, "target": y}
    rates = sr.schedule(method, 25, **problem)
    layer = torch.nn.Linear(20, 1, bias=False).double()
    torch.nn.init.zeros_(layer.weight)
    optimiser = Scheduled(layer.parameters(), rates, loss_scale=2 / 50)

    def closure():
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(layer(x).ravel(), y)
        loss.backward()
        return loss

    for step in range(1, 26):
        if step == 10:
            saved, optimiser = (
                copy.deepcopy(optimiser.state_dict()),
                Scheduled(layer.parameters(), rates),
            )
            optimiser.load_state_dict(saved)
        optimiser.step(closure)
        ours = sr.solve(**problem, method=rates.spec, steps=step, rtol=0).solution
        assert_allclose(layer.weight.detach().ravel(), ours, atol=1e-10 * abs(ours).max())
    with pytest.raises(ValueError, match="only 25 steps"):
        optimiser.step(closure)


def test_a_gram_schedule_is_for_the_quadratic_form_or_the_features(system):
    gram, y = map(torch.tensor, system)
    features, rates = torch.linalg.cholesky(gram), sr.schedule("hb", 30, gram=gram, target=y)
    ours = sr.solve(gram=gram, target=y, method=rates.spec, steps=30, rtol=0).solution
    c, w = (torch.zeros_like(y, requires_grad=True) for _ in range(2))
    optimiser = Scheduled([c, w], rates)
    for _ in range(30):
        optimiser.zero_grad()
        (c @ gram @ c / 2 - y @ c + (features @ w - y).square().sum() / 2).backward()
        optimiser.step()
    assert_allclose(c.detach(), ours, rtol=1e-9)
    assert_allclose((features @ w).detach(), system[0] @ ours, rtol=1e-9)


def test_its_state_loads_and_prints_briefly():
    rates, file = sr.schedule("gd", 1000, lambda_max=1), io.BytesIO()
    groups = [{"params": [torch.ones(1)]}, {"params": [torch.ones(1)], "loss_scale": np.int64(3)}]
    optimiser = Scheduled(groups, rates, loss_scale=np.float64(0.5))
    torch.save(optimiser.state_dict(), file)
    optimiser.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert (
        repr(optimiser) == "Scheduled(step 0 of 1000, loss_scale=0.5; step 0 of 1000, loss_scale=3)"
    )


def test_a_groups_own_learning_rate_is_refused():
    rates = sr.schedule("gd", 3, lambda_max=1)
    with pytest.raises(ValueError, match="has 'lr'"):
        Scheduled([{"params": [torch.ones(1)], "lr": 0.0}], rates)
    optimiser = Scheduled([torch.ones(1)], rates)
    with pytest.raises(ValueError, match="'lr' was set to 0.1"):
        optimiser.param_groups[0]["lr"] = 0.1
    optimiser.param_groups[0].update(lr=0.1)
    with pytest.raises(ValueError, match="has 'lr'"):
        optimiser.step()


def test_nesterov_needs_a_closure():
    with pytest.raises(ValueError, match="closure"):
        Scheduled([torch.zeros(1, requires_grad=True)], sr.schedule("nag:lr=1,beta=0.5", 3)).step()


def test_a_hessian_vector_product_gets_tensors_like_the_target(system):
    matrix, b = (torch.tensor(array, dtype=torch.float32) for array in system)
    gradient = torch.func.grad(lambda x: 0.5 * x @ matrix @ x - b @ x)
    run = sr.solve(
        hessian=lambda v: torch.func.jvp(gradient, (torch.zeros(120),), (v,))[1], target=b
    )
    assert run.done and run.goal.error == 1e-4
    assert_allclose(system[0] @ run.solution, system[1], atol=1e-3)


def test_a_deep_networks_float32_hessian_counts_as_symmetric():
    torch.manual_seed(0)
    x, start = torch.randn(500, 40), torch.randn(8 * 1600) / 5

    def loss(vector):
        hidden = x
        for weight in vector.view(8, 40, 40):
            hidden = torch.tanh(hidden @ weight)
        return (hidden - x).square().mean()

    def damped(v):
        return torch.func.jvp(torch.func.grad(loss), (start,), (v,))[1] + v

    assert sr.solve(hessian=damped, target=start, method="gd:lr=0.1", steps=1).steps == 1


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_products_in_half_precision_are_refused(half):
    with pytest.raises(TypeError, match="what gram returned is in torch.b?float16"):
        sr.analyze(gram=lambda v: v.to(half), target=torch.ones(3))
    with pytest.raises(TypeError, match="the target of gram is in torch.b?float16"):
        sr.analyze(gram=lambda v: v.double(), target=torch.ones(3, dtype=half))


def test_a_function_that_gets_float32_is_in_single_precision(rng):
    features = torch.tensor(rng.normal(size=(300, 20)))
    gram = features @ features.T
    problem = {"gram": lambda v: gram @ v.double(), "target": gram[0].float()}
    assert sr.solve(**problem).goal.residual == 1e-4
    assert sr.analyze(**problem, methods="gd").forecasts[0].steps_to_goal.step


def test_integer_labels_give_vectors_of_the_default_type(system):
    gram = torch.tensor(system[0]).float()
    assert sr.solve(gram=lambda v: gram @ v, target=torch.arange(120) % 3, one_hot=True).done


def test_steps_may_be_tensors_but_a_matrix_not_a_sparse_one():
    problem = {"gram": torch.eye(2), "target": torch.ones(2)}
    report = sr.analyze(**problem, methods="gd", at=torch.arange(3))
    assert report.forecasts[0].step.tolist() == [0, 1, 2]
    assert sr.solve(**problem, method="gd:lr=0.1", steps=np.array(5)).steps == 5
    with pytest.raises(TypeError, match="gram is a sparse tensor"):
        sr.solve(gram=torch.eye(2).to_sparse(), target=torch.ones(2))


def test_importing_the_package_does_not_import_torch():
    subprocess.run(
        [
            sys.executable,
            "-c",
            "import spectral_rates, sys; assert not {'torch', 'scipy'} & set(sys.modules)",
        ],
        check=True,
    )
