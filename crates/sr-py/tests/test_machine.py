"""The package in a process that has limits of its own."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it sets Linux's limits")

START = """
import resource, numpy as np, spectral_rates as sr
x = np.random.default_rng(0).normal(size=(900, 3))
"""


def run(script, **environment):
    subprocess.run([sys.executable, "-c", START + script], check=True, env=os.environ | environment)


def test_a_memory_budget_leaves_the_limit_on_open_files_alone():
    run("""
limits = 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, limits)
assert sr.solve(data=x, target=x[:, 0], memory="200MB").done
assert resource.getrlimit(resource.RLIMIT_NOFILE) == limits
""")


def test_it_runs_on_one_thread_if_no_other_can_start():
    script = "for _ in range(2): assert sr.solve(data=x, target=x[:, 0]).done"
    run(script, RUST_MIN_STACK=str(10**15))


def test_a_large_frame_is_read_in_a_forked_process():
    run("""
import os, signal, pandas as pd
frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60_000, 5)), columns=list("abcdy"))
first = sr.solve(design=frame, target_column="y").solution
if os.fork() == 0:
    signal.alarm(60)
    os._exit(not np.allclose(sr.solve(design=frame, target_column="y").solution, first))
assert os.wait()[1] == 0
""")
