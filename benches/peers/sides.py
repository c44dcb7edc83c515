"""Programs that are timed in turn, each in a process of its own."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

# These would pin OpenBLAS to slower code.
PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# Long enough for the last side's threads to stop spinning.
PAUSE = 0.3


@dataclass
class Side:
    """A worker, which times its own job, or with `answer` a command, which is timed whole."""

    name: str
    command: Sequence[object]
    answer: Callable[[Any], list[float]] | None = None
    """Reads the answer from the command's JSON."""
    rounds: int | None = None
    """The most rounds, for a slow side."""
    checked: bool = True
    """Whether its answer must agree with the first side's."""
    times: list[float] = field(default_factory=list)
    megabytes: float = 0.0
    _process: subprocess.Popen[str] | None = None

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    def over(self, other: "Side") -> float:
        """This side's time over the other's. The machine drifts, so it is taken round by round."""
        if len(self.times) != len(other.times):
            return self.seconds / other.seconds
        return statistics.median(x / y for x, y in zip(self.times, other.times, strict=True))

    def _start(self) -> subprocess.Popen[str]:
        unpinned = {name: value for name, value in os.environ.items() if name not in PINS}
        pipe = subprocess.PIPE
        return subprocess.Popen(
            list(map(str, self.command)), stdin=pipe, stdout=pipe, env=unpinned, text=True
        )

    def stop(self) -> None:
        if self._process is not None:
            assert self._process.stdin is not None
            self._process.stdin.close()
            _, status, usage = os.wait4(self._process.pid, 0)
            if status != 0:
                sys.exit(f"{self.name} failed: {self.command}")
            self.megabytes = max(self.megabytes, usage.ru_maxrss * 1024 / 1e6)
            self._process = None

    def _ask(self) -> tuple[float, list[float]]:
        assert self._process and self._process.stdin and self._process.stdout
        print(file=self._process.stdin, flush=True)
        line = self._process.stdout.readline() or sys.exit(f"{self.name} failed: {self.command}")
        seconds, answer = json.loads(line)
        return seconds, answer

    def run(self) -> list[float]:
        time.sleep(PAUSE)
        start, fresh = time.perf_counter(), self._process is None
        self._process = self._process or self._start()
        if self.answer is not None:
            assert self._process.stdout is not None
            output = self._process.stdout.read()
            self.stop()
            self.times.append(time.perf_counter() - start)
            return self.answer(json.loads(output))
        seconds, answer = self._ask()
        # A quick job's first run only warms it up.
        if fresh and seconds < 1:
            seconds, answer = self._ask()
        self.times.append(seconds)
        return answer


def race(sides: Sequence[Side], rounds: int, tolerance: float) -> None:
    """Times the sides in turn. Their answers must agree to `tolerance`."""
    for turn in range(rounds):
        running = [side for side in sides if turn < (side.rounds or rounds)]
        answers = [side.run() for side in running]
        for side, answer in zip(running, answers, strict=True):
            pairs = zip(answer, answers[0], strict=True)
            if side.checked and not all(abs(x - y) <= tolerance * abs(y) for x, y in pairs):
                sys.exit(f"{side.name} gives {answer}, but {sides[0].name} gives {answers[0]}")
    for side in sides:
        side.stop()
