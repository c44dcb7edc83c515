"""Forecasts for PyTorch models, and training on a schedule. Importing this imports PyTorch."""

from ._linearize import linearize
from ._optimizer import Scheduled
from ._rates import Rates, rates_of
from ._scheduler import ScheduleLR

__all__ = ["Rates", "ScheduleLR", "Scheduled", "linearize", "rates_of"]
