"""Results against the command's, and the examples in the docs."""

import doctest
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import spectral_rates as sr
from program import command

ROOT = Path(__file__).parents[3]
LAW = {"power_law": {"zeta": 0.5, "nu": 1.5, "size": 1e3}}
FLAG = "--power-law zeta=0.5,nu=1.5,size=1e3"


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        (f"solve {FLAG} --method hb --goal 1e-2", lambda: sr.solve(**LAW, method="hb", goal=1e-2)),
        (f"schedule {FLAG} --method tuned --steps 5", lambda: sr.schedule("tuned", 5, **LAW)),
        (
            "bound 4.10 --zeta 1 --nu 2 --lambda 3 --at 5,50",
            lambda: sr.bound("4.10", zeta=1, nu=2, lambda_=3, at=[5, 50]),
        ),
        ("bound", sr.theorems),
        (f"conditions {FLAG} --zeta 0.5 --q 2", lambda: sr.conditions(**LAW, zeta=0.5, q=2)),
        (
            "conditions --zeta 1 --source-zeta 0.5 --source-q 2",
            lambda: sr.conditions(zeta=1, source_zeta=0.5, source_q=2),
        ),
    ],
)
def test_a_result_is_the_commands(arguments, call):
    assert call().to_dict() == json.loads(command(f"{arguments} --json"))
    text = re.sub(r"\(--method (\S+)\)", r'(method="\1")', command(arguments))
    text = text.replace("see sr conditions.", "see conditions().").replace(
        "sr bound 4.4 --zeta 0.5 --at 10,1e6", 'bound("4.4", zeta=0.5, at=[10, 1e6])'
    )
    assert str(call()) == text.rstrip()


def test_a_saved_probe_gives_the_commands_report(system, tmp_path):
    path = tmp_path / "probe.json"
    live = sr.analyze(gram=system[0], target=system[1], methods="gd", save_probe=path)
    report = sr.analyze(probe=path, methods=["gd", "cg"], steps=100, ridge=[0, 0.1])
    assert report.to_dict() == json.loads(
        command(f"analyze --probe {path} --method gd --method cg --steps 100 --ridge 0,0.1 --json")
    )
    assert report.ridges[0].forecasts[0].steps_to_goal.step == live.forecasts[0].steps_to_goal.step
    assert np.isnan(report.forecasts[1].upper).all()
    with pytest.raises(ValueError, match="uses this file already"):
        sr.analyze(probe=path, products=3, save_probe=path)


def test_a_notebook_gets_the_page():
    report = sr.analyze(**LAW, methods="gd")
    assert "srcdoc=" in report._repr_html_() and "<svg" not in report._repr_html_()
    assert report.plots()["forecast"] in report.to_html()
    assert sr.solve(**LAW)._repr_html_() is None
    assert list(sr.solve(**LAW, forecast=True).plots()) == ["run"]
    assert not hasattr(report, "nothing") and not hasattr(sr.bound("4.7", zeta=1), "nothing")


def test_results_survive_pickling(system):
    run = sr.solve(hessian=system[0], target=system[1], history=True)
    copy = pickle.loads(pickle.dumps(run))
    assert (copy.solution == run.solution).all() and (copy.losses == run.losses).all()
    assert (copy.done, str(copy), copy.to_dict()) == (True, str(run), run.to_dict())
    report = sr.analyze(**LAW, methods="gd")
    assert pickle.loads(pickle.dumps(report)).to_html() == report.to_html()
    rates = sr.schedule("jacobi", 5, lambda_max=2)
    assert pickle.loads(pickle.dumps(rates)).residual(0.3) == pytest.approx(
        rates.residual(0.3), rel=1e-12
    )


EXAMPLES = {"models.md": 1, "python.md": 4, "pytorch.md": 3}


@pytest.mark.parametrize(
    "page, index", [(page, index) for page, count in EXAMPLES.items() for index in range(count)]
)
def test_the_examples_in_the_docs(page, index):
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert len(examples) == EXAMPLES[page] and "assert" in examples[index]
    exec(examples[index], {})


def test_the_guide_to_a_linear_probe():
    guide = (ROOT / "docs/guides/linear-probe.md").read_text(encoding="utf-8")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)), names)
    assert names["loss"] == pytest.approx(names["report"].forecasts[1].loss[0], rel=0.01)


def test_the_docstring():
    assert doctest.testmod(sr) == (0, 4)


def test_the_exponents_take_a_window_and_a_keyword_takes_an_underscore():
    report = sr.analyze(**LAW, methods="gd", fit_ranks=(20, 80))
    assert report.exponents.ranks == [20, 80]
    assert report.exponents.nu == pytest.approx(1.5, abs=1e-12)
    assert report.fit.lambda_ == pytest.approx(1) and "lambda_" in dir(report.fit)
    for ranks, message in [(20, "give two"), ((80, 20), "give fit_ranks")]:
        with pytest.raises(ValueError, match=message):
            sr.analyze(**LAW, fit_ranks=ranks)
