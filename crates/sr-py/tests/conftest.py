import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def system(rng):
    """A positive definite matrix with eigenvalues k^-1.5, and a right-hand side."""
    basis = np.linalg.qr(rng.normal(size=(120, 120)))[0]
    return basis * np.arange(1, 121) ** -1.5 @ basis.T, rng.normal(size=120)
