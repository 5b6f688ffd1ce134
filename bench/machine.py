"""Where things are, and which core runs what."""

import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "build" / "release"
ATAJO = PROGRAMS / "atajo"
WORK = ROOT / "build" / "bench"

# The first and the last are the least likely to be two threads of one core where cores are numbered in pairs.
CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE = CORES[-1]
CLIENT_CORE = CORES[0]


class BenchError(Exception):
    """A run that can't give a true figure."""


def pinned(core: int, *command: str | Path) -> list[str]:
    return ["taskset", "--cpu-list", str(core), *map(str, command)]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    # The most that it held.
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} of CPU), in {self.mib:.0f} MiB"


def measured(*command: str | Path) -> Cost:
    """GNU time starts it, since a child of this process would count this one's memory as its own."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["time", "--format=%e %U %S %M", f"--output={report.name}", *command]
        if subprocess.run(timed, stdout=subprocess.DEVNULL, check=False).returncode != 0:
            raise BenchError(f"{command[0]} {command[1]} failed.")
        seconds, user, system, kib = map(float, report.read().split())
    return Cost(seconds, user + system, kib / 1024)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def describe() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
    kernel = platform.release().partition("-")[0]
    return f"{model or platform.machine()}, {len(CORES)} cores, Linux {kernel}"
