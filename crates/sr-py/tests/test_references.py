"""The mathematics, against SciPy and NumPy."""

import numpy as np
import pytest
import scipy.sparse.linalg
import scipy.special
import spectral_rates as sr
from numpy.testing import assert_allclose


def test_cg_takes_scipys_steps(system):
    matrix, b = system
    iterates = []
    scipy.sparse.linalg.cg(
        matrix, b, rtol=0, maxiter=6, callback=lambda x: iterates.append(x.copy())
    )
    for steps, iterate in enumerate(iterates, 1):
        assert_allclose(
            sr.solve(hessian=matrix, target=b, method="cg", steps=steps, rtol=0).solution,
            iterate,
            rtol=1e-8,
        )
    assert_allclose(
        sr.solve(hessian=matrix, rhs=b, rtol=1e-12).solution, np.linalg.solve(matrix, b), rtol=1e-7
    )


@pytest.mark.parametrize("ridge", [0, 0.3])
def test_least_squares_takes_lsqrs_steps(rng, ridge):
    matrix, y = scipy.sparse.random_array((300, 80), density=0.1, rng=rng), rng.normal(size=300)
    for steps in (1, 7, 200):
        theirs = scipy.sparse.linalg.lsqr(
            matrix, y, damp=ridge**0.5, atol=0, btol=0, iter_lim=steps
        )[0]
        ours = sr.solve(design=matrix, target=y, ridge=ridge, method="cg", steps=steps, rtol=0)
        assert_allclose(ours.solution, theirs, atol=1e-10)


def test_forecasts_match_an_eigendecomposition(system, rng):
    matrix, targets = system[0], rng.normal(size=(120, 3))
    eigenvalues, vectors = np.linalg.eigh(matrix)
    masses = ((vectors.T @ targets) ** 2).sum(axis=1)
    report = sr.analyze(
        gram=matrix, target=targets, methods=["gd:lr=0.9", "nu-method:nu=1.5"], at=[1, 10, 1000]
    )
    assert eigenvalues[-1] <= report.lambda_max <= 1.02 * eigenvalues[-1]

    def brakhage(n):
        return scipy.special.eval_jacobi(
            n, 2.5, -0.5, 1 - 2 * eigenvalues / report.lambda_max
        ) / scipy.special.eval_jacobi(n, 2.5, -0.5, 1)

    for forecast, residual in zip(
        report.forecasts, [lambda n: (1 - 0.9 * eigenvalues) ** n, brakhage], strict=True
    ):
        truth = np.array([0.5 * masses @ residual(n) ** 2 for n in forecast.step])
        assert_allclose(forecast.loss, truth, rtol=1e-7)
        assert (forecast.basis == "measured").all()
        assert (forecast.lower <= truth).all() and (truth <= forecast.upper).all()


@pytest.mark.parametrize(("a", "b"), [(0, 0), (-0.5, -0.5), (2.5, -0.3), (0.25, 7)])
def test_jacobi_polynomials_and_rules(a, b):
    x = np.linspace(-1, 1, 42).reshape(6, 7).T
    for n in (1, 2, 37):
        expected = scipy.special.eval_jacobi(n, a, b, x)
        assert_allclose(
            sr.orthogonal_polynomial("jacobi", n, x, a=a, b=b),
            expected,
            atol=1e-12 * abs(expected).max(),
        )
        (nodes, weights), (roots, masses) = (
            sr.gauss_rule("jacobi", n, a=a, b=b),
            scipy.special.roots_jacobi(n, a, b),
        )
        assert_allclose(nodes, roots, atol=1e-14)
        assert_allclose(weights, masses / masses.sum(), rtol=1e-10)

        rates = sr.schedule(f"jacobi:a={a},b={b},r=2", n, lambda_max=4)
        assert_allclose(rates.roots(), 2 * (1 - roots[::-1]), atol=1e-13)
        assert_allclose(
            rates.residual(2 * (1 - x)) * scipy.special.eval_jacobi(n, a, b, 1),
            expected,
            atol=1e-11 * abs(expected).max(),
        )


def test_other_families():
    x = np.linspace(-1, 1, 9)
    for family, theirs in [
        ("legendre", "legendre"),
        ("chebyshev-t", "chebyt"),
        ("chebyshev-u", "chebyu"),
        ("laguerre", "laguerre"),
    ]:
        assert_allclose(
            sr.orthogonal_polynomial(family, 6, x),
            getattr(scipy.special, f"eval_{theirs}")(6, x),
            atol=1e-13,
        )


def test_the_worst_case_is_the_integral_of_the_flattened_polynomial():
    x = (np.arange(100_000) + 0.5) / 100_000
    rates = sr.schedule("jacobi:a=1,r=1", 9, lambda_max=1)
    flat = np.maximum.accumulate(rates.residual(x)[::-1] ** 2)[::-1]
    assert_allclose(rates.flattened(x), flat, rtol=1e-3)
    assert_allclose(
        sr.bound("4.1", zeta=1, method="jacobi:a=1,r=1", at=9).upper, [0.5 * flat.mean()], rtol=1e-5
    )


def test_kernel_predictions_match_the_textbook_formula(rng):
    x, new = rng.normal(3, 2, size=(90, 4)), rng.normal(3, 2, size=(20, 4))
    labels = np.array(["a", "b", "c"])[x[:, :3].argmax(axis=1)]
    run = sr.solve(
        data=x, target=labels, one_hot=True, lengthscale=1.5, ridge=0.1, test_data=new, rtol=1e-12
    )

    def kernel(left):
        return np.exp(-(((left[:, None] - x) / x.std(axis=0)) ** 2).sum(axis=2) / (2 * 1.5**2))

    y = (labels[:, None] == run.classes).astype(float)
    expected = kernel(new) @ np.linalg.solve(
        kernel(x) + 0.1 * np.eye(90), y - y.mean(axis=0)
    ) + y.mean(axis=0)
    assert_allclose(run.predictions, expected, atol=1e-10)
