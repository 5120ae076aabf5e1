"""Measures the time and peak memory of a whole process with its children, on Linux."""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

SAMPLE_SECONDS = 0.02


class Cost(NamedTuple):
    """What one run took."""

    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes / 1e6:,.0f} MB"


def best(runs: Sequence[Cost]) -> Cost:
    """The least time and the least peak."""
    return Cost(min(run.seconds for run in runs), min(run.peak_bytes for run in runs))


def so_far() -> Cost:
    """What this process has cost since it started."""
    start_ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    seconds = time.clock_gettime(time.CLOCK_BOOTTIME) - start_ticks / os.sysconf("SC_CLK_TCK")
    return Cost(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def resident_bytes(pid: int) -> int:
    """Sums the resident memory of a process and its descendants."""
    total = 0
    with contextlib.suppress(OSError):  # any of them may end meanwhile
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for task in Path(f"/proc/{pid}/task").iterdir():
            total += sum(resident_bytes(int(child)) for child in (task / "children").read_text().split())
    return total


def measure(command: Sequence[str | Path]) -> Cost:
    """Runs a command once, and ends the benchmark if it fails."""
    ended = threading.Event()
    samples = []

    def watch() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            samples.append(resident_bytes(process.pid))

    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        threading.Thread(target=watch, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read()[-2000:]}")
    # The kernel's own peak is exact, but covers only the largest single process.
    return Cost(seconds, max([usage.ru_maxrss * 1024, *samples]))
