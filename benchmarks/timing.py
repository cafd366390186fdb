"""How every benchmark times a call and records the result."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED = Path(os.environ.get("ODDSMITH_SHARED", Path(__file__).resolve().parents[2] / "shared"))


@dataclass
class Timed:
    seconds: float
    peak_mb: float
    """A command's peak resident memory; for a call, how far it raised this process's."""
    result: object = None


@dataclass
class Row:
    """One line of the performance table."""

    task: str
    seconds: float
    peak_mb: float
    peer: str = ""
    peer_seconds: float | None = None
    agreement: str = ""
    """How the answers were compared, with the measured difference."""
    target: str = ""
    met: bool | None = None


def compare(task, ours, peers, *, agreement, at_least=1.0):
    """A row that sets our `Timed` beside the fastest of `peers`, a mapping of name to `Timed`."""
    name, peer = min(peers.items(), key=lambda item: item[1].seconds)
    met = peer.seconds / ours.seconds >= at_least
    return Row(task, ours.seconds, ours.peak_mb, name, peer.seconds, agreement, f"{at_least:g}x", met)


def alone(task, ours, *, under_seconds=None, under_mb=None):
    """A row for a task with no peer, and perhaps a limit on time or memory."""
    limits = [(ours.seconds, under_seconds, "s"), (ours.peak_mb, under_mb, "MB")]
    limits = [limit for limit in limits if limit[1] is not None]
    target = ", ".join(f"under {limit:g} {unit}" for _, limit, unit in limits)
    met = all(value < limit for value, limit, _ in limits) if limits else None
    return Row(task, ours.seconds, ours.peak_mb, target=target, met=met)


def growth(task, small, large):
    """A row for the same task on ten times the rows."""
    seconds, memory = large.seconds / small.seconds, large.peak_mb / small.peak_mb
    task = f"{task}: {seconds:.1f}x the time, {memory:.1f}x the memory"
    met = seconds <= 12 and memory <= 10
    return Row(task, large.seconds, large.peak_mb, target="at most 12x and 10x", met=met)


def call(function, *, repeats=3):
    """The best time of `repeats` calls."""
    best, process = float("inf"), psutil.Process()
    before = process.memory_info().rss
    with _watch_memory(process, children=False) as peak:
        for _ in range(repeats):
            start = time.perf_counter()
            result = function()
            best = min(best, time.perf_counter() - start)
    return Timed(best, max(peak[0] - before, 0) / 1e6, result)


def command(*arguments, repeats=1):
    """The best time of `repeats` runs of a program, start-up included. Its result is its stdout."""
    best, most = float("inf"), 0
    for _ in range(repeats):
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            start = time.perf_counter()
            process = subprocess.Popen([str(argument) for argument in arguments], stdout=out, stderr=err)
            with _watch_memory(psutil.Process(process.pid), children=True) as peak:
                code = process.wait()
                best = min(best, time.perf_counter() - start)
            most = max(most, peak[0])
            out.seek(0), err.seek(0)
            if code:
                raise RuntimeError(f"{arguments} failed: {err.read().decode()}")
            printed = out.read().decode()
    return Timed(best, most / 1e6, printed)


def oddsmith(*arguments, repeats=1):
    return command(sys.executable, "-m", "oddsmith", *arguments, repeats=repeats)


@contextlib.contextmanager
def _watch_memory(process, *, children):
    peak, done = [0], threading.Event()

    def sample():
        while not done.wait(0.04):
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)] if children else [process]
                peak[0] = max(peak[0], sum(member.memory_info().rss for member in family))

    watcher = threading.Thread(target=sample)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
