"""`Scheduled`, `ScheduleLR` and `rates_of`, against NumPy loops and PyTorch's own runs."""

import copy
import io
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import spectral_rates as sr
import torch
from numpy.testing import assert_allclose, assert_array_equal
from spectral_rates.torch import Scheduled, ScheduleLR, rates_of
from torch.distributed import checkpoint
from torch.distributed.checkpoint import state_dict as helpers
from torch.optim import SGD
from torch.optim import lr_scheduler as stock

pytestmark = pytest.mark.filterwarnings("error:.*optimizer.step")

UPDATES = ["heavy_ball", "nesterov", "sgd", "sgd_nesterov"]
X, Y = np.split(np.random.default_rng(0).normal(size=(12, 5)) / 2, [4], axis=1)
Y, START = Y.ravel(), np.array([0.5, -1, 0.25, 2])


def table(update, steps=12, seed=0, constant=False, **more):
    """Uneven rates with the zeros that PyTorch mishandles. A longer table extends a shorter."""
    rate, momentum = (np.random.default_rng(seed).uniform(0.2, 1, (40, 2)) * [0.1, 0.9]).T
    momentum[[4, 5]] = 0
    if update.startswith("sgd"):
        rate[[0, 7]] = 0
    if constant:
        rate[:], momentum[1:] = rate[1], momentum[1]
    return SimpleNamespace(
        learning_rate=rate[:steps],
        momentum=momentum[:steps],
        update=update,
        **{"loss_scale": 1.0, **more},
    )


def stock_table(update, steps=12, seed=0):
    return table(update, steps, seed, constant=update == "nesterov")


def spliced(first, second, step):
    names = ("learning_rate", "momentum")
    arrays = {n: np.r_[getattr(first, n)[:step], getattr(second, n)[step:]] for n in names}
    return SimpleNamespace(**arrays, update=first.update, loss_scale=1.0)


def reference(schedule, decay=0.0):
    """The weights after each step, on the mini-batches of `Run`."""
    w, v, path = START, np.zeros(4), []
    for step, (a, b) in enumerate(zip(schedule.learning_rate, schedule.momentum, strict=True)):
        x, y = X[step % 2 :: 2], Y[step % 2 :: 2]
        at = w + b * v if schedule.update == "nesterov" else w
        g = x.T @ (x @ at - y) + decay * at
        if schedule.update.startswith("sgd"):
            v = b * v + g
            w = w - a * (v if schedule.update == "sgd" else g + b * v)
        else:
            v = b * v - a * g
            w = w + v
        path.append(w)
    return np.array(path)


def assert_close(ours, expected):
    assert_allclose(ours, expected, rtol=0, atol=1e-12)


class Run:
    def __init__(self, scale=1.0):
        self.model, self.scale, self.step = torch.nn.Linear(4, 1, bias=False).double(), scale, 0
        self.model.weight.data = torch.tensor(START[None])
        self.optimiser = self.scheduler = None

    def scheduled(self, schedule, **options):
        self.optimiser = Scheduled(self.model.parameters(), schedule, **options)
        return self

    def sgd(self, schedule=None, loss_scale=1.0, **options):
        self.optimiser = SGD(self.model.parameters(), **{"lr": 0.05, **options})
        self.scheduler = schedule and ScheduleLR(self.optimiser, schedule, loss_scale)
        return self

    def closure(self):
        x, y = (torch.tensor(array[self.step % 2 :: 2]) for array in (X, Y))
        (self.scale / 2 * (self.model(x).ravel() - y).square().sum()).backward()

    def train(self, steps):
        path = []
        for _ in range(steps):
            self.optimiser.step(self.closure)
            self.optimiser.zero_grad()
            if self.scheduler:
                self.scheduler.step()
            self.step += 1
            path.append(self.model.weight.detach().numpy().ravel().copy())
        return np.array(path)


def saved(value):
    file = io.BytesIO()
    torch.save(value.state_dict(), file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


@pytest.mark.parametrize("update", UPDATES)
def test_scheduled_follows_each_update(update):
    path = Run(3).scheduled(table(update), loss_scale=3).train(12)
    assert_close(path, reference(table(update)))


@pytest.mark.parametrize("kernel", [{}, {"foreach": True}, {"fused": True}])
@pytest.mark.parametrize("update", UPDATES)
def test_stock_sgd_follows_each_update(update, kernel):
    schedule = stock_table(update)
    run = Run(3).sgd(schedule, 3, weight_decay=0.3, momentum=0.5, nesterov=True, **kernel)
    expected = reference(schedule, 0.1)
    if update == "nesterov":
        expected[:-1] += schedule.momentum[1] * np.diff([START, *expected[:-1]], axis=0)
    assert_close(run.train(12), expected)
    assert run.scheduler.get_last_lr() == [0]
    with pytest.raises(ValueError, match="only 12 steps"):
        run.train(1)


@pytest.mark.parametrize("method", ["gd", "hb", "nag", "jacobi", "scheduled-gd", "tuned"])
def test_stock_sgd_ends_on_our_solution(method):
    schedule, w = sr.schedule(method, 4, design=X, target=Y), torch.zeros(4, dtype=torch.float64)
    optimiser = SGD([w], lr=torch.tensor(0.0, dtype=torch.float64))
    scheduler = ScheduleLR(optimiser, schedule)
    for _ in range(4):
        w.grad = torch.tensor(X.T @ (X @ w.numpy() - Y))
        optimiser.step()
        scheduler.step()
    assert_close(w, sr.solve(design=X, target=Y, method=schedule.spec, steps=4, rtol=0).solution)
    assert bool(optimiser.state) == schedule.momentum.any()


def test_a_used_optimiser_starts_from_rest():
    run = Run().sgd(momentum=0.9)
    run.train(2)
    run.model.weight.data = torch.tensor(START[None])
    run.scheduler = ScheduleLR(run.optimiser, table("sgd"))
    assert_close(run.train(12), reference(table("sgd")))


def test_what_stock_sgd_cannot_follow_is_refused():
    w, coasting = [torch.ones(1)], table("heavy_ball")
    coasting.learning_rate[2] = 0
    with pytest.raises(TypeError, match="optimiser Adam"):
        ScheduleLR(torch.optim.Adam(w), table("sgd"))
    with pytest.raises(TypeError, match="schedule is a list"):
        ScheduleLR(SGD(w), [0.1])
    for optimiser, schedule, message in [
        (SGD(w, dampening=0.5), table("sgd"), r"param_groups\[0\] has dampening"),
        (SGD([{"params": w}, {"params": [], "lr": 1}]), table("sgd"), "different learning rates"),
        (SGD(w), table("nesterov"), "around step 2.*constant rates"),
        (SGD(w), coasting, "step 3 .* use Scheduled"),
        (SGD(w), table("adam"), "update 'adam'"),
    ]:
        with pytest.raises(ValueError, match=message):
            ScheduleLR(optimiser, schedule)


@pytest.mark.parametrize("make", [Run.scheduled, Run.sgd])
def test_the_loss_scale_applies_once(make):
    scaled = table("sgd", loss_scale=4.0)
    scaled.learning_rate /= 4
    assert_close(make(Run(4), scaled).train(12), reference(table("sgd")))
    with pytest.raises(ValueError, match="twice"):
        make(Run(), scaled, loss_scale=4)
    with pytest.raises(ValueError, match="out of range"):
        make(Run(), table("sgd"), loss_scale=0)
    with pytest.raises(ValueError, match="twice"):
        twin = copy.deepcopy(Run().scheduled(scaled).optimiser)
        twin.add_param_group({"params": [torch.ones(1)], "loss_scale": 2})


@pytest.mark.parametrize("order", ["optimiser first", "scheduler first", "scheduler made late"])
@pytest.mark.parametrize("first, second", [(12, 12), (12, 5), (9, 12)])
@pytest.mark.parametrize("update", UPDATES)
def test_the_scheduler_resumes(update, first, second, order):
    run = Run(3).sgd(stock_table(update, first), 3)
    run.train(8 if update == "nesterov" else 9)
    optimiser, scheduler = saved(run.optimiser), saved(run.scheduler)
    run.sgd(None if order == "scheduler made late" else stock_table(update, second))
    if order != "scheduler first":
        run.optimiser.load_state_dict(optimiser)
    run.scheduler = run.scheduler or ScheduleLR(run.optimiser, stock_table(update, second))
    run.scheduler.load_state_dict(scheduler)
    if order == "scheduler first":
        run.optimiser.load_state_dict(optimiser)
    assert_close(run.train(12 - run.step)[-1], reference(stock_table(update))[-1])


def resume(run, make, schedule):
    states = [saved(part) for part in (run.optimiser, run.scheduler) if part]
    make(run, schedule)
    for part, state in zip((run.optimiser, run.scheduler), states, strict=False):
        part.load_state_dict(state)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("make", [Run.scheduled, Run.sgd])
@pytest.mark.parametrize("update", UPDATES)
def test_a_longer_table_with_other_rates_wins(update, make, scaled):
    short, long = stock_table(update, 7), stock_table(update, 12, seed=1)
    expected = reference(spliced(short, long, 7))[7:]
    if scaled:
        long.learning_rate, long.loss_scale = long.learning_rate / 3, 3.0
    run = make(Run(3), short, loss_scale=3)
    run.train(7)
    if (update, make) == ("nesterov", Run.sgd):
        with pytest.raises(ValueError, match="has ended"):
            resume(run, make, long)
    else:
        resume(run, make, long)
        assert_close(run.train(5), expected)


@pytest.mark.parametrize("make", [Run.scheduled, Run.sgd])
def test_a_checkpoint_of_another_kind_is_refused(make):
    with pytest.raises(ValueError, match="update 'sgd'.*'heavy_ball'"):
        resume(make(Run(), table("sgd", 5)), make, table("heavy_ball"))
    run = make(Run(), table("sgd"))
    with pytest.raises(ValueError, match="has no schedule"):
        (run.scheduler or run.optimiser).load_state_dict(Run().sgd().optimiser.state_dict())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda run: pickle.loads(pickle.dumps(run))])
@pytest.mark.parametrize("make", [Run.scheduled, Run.sgd])
def test_a_copy_carries_on_alone(make, clone):
    run = make(Run(), table("heavy_ball"))
    run.train(3)
    for each in (clone(run), run):
        assert_close(each.train(9), reference(table("heavy_ball"))[3:])


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("update", UPDATES)
def test_distributed_helpers_neither_step_nor_lose_state(update, flatten):
    options = helpers.StateDictOptions(flatten_optimizer_state_dict=flatten)
    run = Run().scheduled(table(update, 7))
    helpers.get_optimizer_state_dict(run.model, run.optimiser, options=options)
    run.train(7)
    state = helpers.get_optimizer_state_dict(run.model, run.optimiser, options=options)
    run.scheduled(table(update))
    helpers.set_optimizer_state_dict(run.model, run.optimiser, state, options=options)
    assert_close(run.train(5), reference(table(update))[7:])


@pytest.mark.filterwarnings("ignore:torch.distributed is")
@pytest.mark.parametrize("make", [Run.scheduled, Run.sgd])
def test_a_distributed_checkpoint_loads_in_place(make, tmp_path):
    def state():
        optimiser = helpers.get_optimizer_state_dict(run.model, run.optimiser)
        return {"optimiser": optimiser, **({"scheduler": run.scheduler} if run.scheduler else {})}

    run = make(Run(), table("heavy_ball", 7))
    run.train(7)
    checkpoint.save(state(), checkpoint_id=tmp_path)
    make(run, table("heavy_ball"))
    checkpoint.load(loaded := state(), checkpoint_id=tmp_path)
    helpers.set_optimizer_state_dict(run.model, run.optimiser, loaded["optimiser"])
    assert_close(run.train(5), reference(table("heavy_ball"))[7:])


@pytest.mark.parametrize("update", ["heavy_ball", "nesterov"])
def test_the_checkpoint_format_of_the_first_release_stands(update):
    schedule, run = table(update), Run(2).scheduled(table(update, seed=1))
    path = reference(schedule)
    rates = list(zip(schedule.learning_rate.tolist(), schedule.momentum.tolist(), strict=True))
    group = dict(rates=rates, nesterov=update == "nesterov", loss_scale=2.0, step=2, params=[0])
    state = {0: {"velocity": torch.tensor(path[1:2] - path[0])}}
    assert run.optimiser.state_dict()["param_groups"][0].keys() == group.keys()
    run.optimiser.load_state_dict({"state": state, "param_groups": [group]})
    run.model.weight.data = torch.tensor(path[1:2])
    assert_close(run.train(10), path[2:])


def test_a_dummy_step_at_a_rate_of_zero_changes_nothing():
    run = Run(2).scheduled(table("nesterov"), loss_scale=2)
    run.train(3)
    group = run.optimiser.param_groups[0]
    rate, group["lr"] = group["lr"], 0.0
    assert rate == table("nesterov").learning_rate[3] / 2
    run.model.weight.grad = torch.zeros(1, 4, dtype=torch.float64)
    run.optimiser.step()
    group["lr"] = rate
    assert_close(run.train(9), reference(table("nesterov"))[3:])


def test_the_model_may_change_type_after_the_optimiser_is_made():
    run = Run()
    run.model.float()
    run.scheduled(table("nesterov")).model.double()
    assert_close(run.train(12), reference(table("nesterov")))


def test_a_scheduler_on_scheduled_is_refused():
    run = Run().scheduled(table("sgd"))
    with pytest.raises(ValueError, match="scheduler cannot drive Scheduled"):
        stock.CosineAnnealingLR(run.optimiser, 10)
    assert_close(run.train(12), reference(table("sgd")))
    plateau = stock.ReduceLROnPlateau(Run().scheduled(table("heavy_ball")).optimiser, patience=0)
    plateau.step(1)
    with pytest.raises(ValueError, match="drop the scheduler"):
        plateau.step(2)


class Counter:
    """A `LambdaLR` function with a memory."""

    calls = 0

    def __call__(self, _):
        self.calls += 1
        return 1 / self.calls


class Momenta(stock.LRScheduler):
    def __init__(self, optimiser, values):
        self.values = values
        super().__init__(optimiser)

    def get_lr(self):
        self.optimizer.param_groups[0]["momentum"] = self.values.pop(0)
        return self.base_lrs


SCHEDULERS = {
    "none": lambda o: None,
    "lambda": lambda o: stock.LambdaLR(o, lambda step: min(step / 4, 1)),
    "counter": lambda o: stock.LambdaLR(o, Counter()),
    "sequential": lambda o: stock.SequentialLR(
        o, [stock.LinearLR(o, 0.1, total_iters=4), stock.CosineAnnealingLR(o, 8)], [4]
    ),
    "chained": lambda o: stock.ChainedScheduler([stock.ExponentialLR(o, 0.9), stock.StepLR(o, 5)]),
    "one cycle": lambda o: stock.OneCycleLR(o, 0.1, total_steps=12),
    "cyclic": lambda o: stock.CyclicLR(o, 0.01, 0.1, 3, mode="exp_range", gamma=0.9),
    "restarts": lambda o: stock.CosineAnnealingWarmRestarts(o, 3, 2),
    "late momentum": lambda o: Momenta(o, [0, 0, 0.5, 0.6, 0.7, 0.8, 0.9] + [0] * 6),
    "ours": lambda o: ScheduleLR(o, table("heavy_ball")),
}


@pytest.mark.parametrize("nesterov", [False, True])
@pytest.mark.parametrize("name", SCHEDULERS)
def test_the_rates_that_are_read_give_the_real_run(name, nesterov):
    rate = torch.tensor(0.05, dtype=torch.float64) if nesterov else 0.05
    run = Run().sgd(lr=rate, momentum=0.8, nesterov=nesterov, weight_decay=0.1)
    run.scheduler = SCHEDULERS[name](run.optimiser)
    rates = rates_of((run.optimiser, run.scheduler), 12)
    run.train(3)
    later = rates_of(run.scheduler or run.optimiser, 9)
    assert_array_equal(later.learning_rate, rates.learning_rate[3:])
    assert_array_equal(later.momentum, rates.momentum[3:])
    assert_close(run.train(9), reference(rates, rates.weight_decay)[3:])


def test_reading_rates_copies_no_model():
    class Model(torch.nn.Linear):
        def factor(self, step):
            return 0.5**step

        def __reduce_ex__(self, _):
            raise AssertionError("the model was copied")

    model = Model(2, 1)
    model.bias.requires_grad_(False)
    optimiser = SGD([{"params": [model.bias], "lr": 0}, {"params": [model.weight]}], lr=1)
    rates = rates_of(stock.LambdaLR(optimiser, model.factor), 3)
    assert rates.learning_rate.tolist() == [1, 0.5, 0.25]
    with pytest.warns(UserWarning, match="scheduler that was not given"):
        rates_of(optimiser, 3)


@pytest.mark.parametrize("update", UPDATES)
def test_the_rates_of_scheduled_are_its_remaining_ones(update):
    run = Run().scheduled(table(update), loss_scale=2)
    assert_close(reference(rates_of(run.optimiser, 12))[:2], run.train(2))
    assert_array_equal(
        rates_of(run.optimiser, 10).learning_rate, table(update).learning_rate[2:] / 2
    )
    with pytest.raises(ValueError, match="only 10 left"):
        rates_of(run.optimiser, 11)


def test_rates_that_cannot_be_forecast_are_refused():
    class Signed(SGD):
        def step(self):
            pass

    w, v = [torch.ones(1)], [torch.ones(1)]
    two = SGD([{"params": w}, {"params": v}])
    for given, error, message in [
        (torch.optim.Adam(w), TypeError, "optimiser Adam"),
        (stock.StepLR(torch.optim.AdamW(w), 1), TypeError, "optimiser AdamW"),
        (Signed(w), TypeError, "optimiser Signed"),
        (0.1, TypeError, "got a float"),
        (stock.ReduceLROnPlateau(SGD(w)), TypeError, "ReduceLROnPlateau"),
        (SGD(w, dampening=0.1), ValueError, "dampening"),
        (SGD(w, maximize=True), ValueError, "maximize"),
        (SGD([{"params": w}, {"params": v, "weight_decay": 1}]), ValueError, "in weight_decay"),
        (stock.LambdaLR(two, [lambda n: 1, lambda n: 0.5**n]), ValueError, "in lr at step 2"),
        ((SGD(w), stock.StepLR(SGD(w), 1)), ValueError, "another optimiser"),
        (stock.OneCycleLR(SGD(w), 1, total_steps=2), ValueError, "no rates for step 4"),
        (Momenta(SGD(w), [0.9, 0, 0, 0.9]), ValueError, "0 at step 2 and returns at step 4"),
    ]:
        with pytest.raises(error, match=message):
            rates_of(given, 4)
