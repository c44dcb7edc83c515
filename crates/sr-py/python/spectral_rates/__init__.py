"""Forecast how many steps each optimiser needs on a quadratic problem, and solve it.

>>> import spectral_rates as sr
>>> report = sr.analyze(demo=True, methods=["gd", "tuned"])
>>> descent, tuned = (forecast.steps_to_goal.step for forecast in report.forecasts)
>>> tuned * 100 < descent
True
"""

from ._commands import analyze, bound, conditions, schedule, solve, theorems
from ._model import Model, load_model, predict
from ._native import VERSION
from ._polynomials import gauss_rule, orthogonal_polynomial
from ._problem import ProblemArguments
from ._results import (
    Bound,
    Forecast,
    Iterate,
    Measure,
    Record,
    Report,
    Result,
    Schedule,
    Solution,
    Spectrum,
    Steps,
)
from ._spectrum import spectrum

__version__ = VERSION
__all__ = [
    "Bound",
    "Forecast",
    "Iterate",
    "Measure",
    "Model",
    "ProblemArguments",
    "Record",
    "Report",
    "Result",
    "Schedule",
    "Solution",
    "Spectrum",
    "Steps",
    "analyze",
    "bound",
    "conditions",
    "gauss_rule",
    "load_model",
    "orthogonal_polynomial",
    "predict",
    "schedule",
    "solve",
    "spectrum",
    "theorems",
]
