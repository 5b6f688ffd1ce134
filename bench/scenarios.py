"""What is measured. A scenario is a function that returns rows of the table; list a new one in SCENARIOS."""

import functools
import os
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import fixtures
import servers
from load import Load, Round, interleave, per_cpu_second, send
from servers import Server
from table import Row


@dataclass
class Rig:
    """What the scenarios of a run share. Each server starts when it is first wanted, and stops with `stack`."""

    stack: ExitStack
    quick: bool

    def rounds(self, full: int) -> int:
        return max(2, full // 5) if self.quick else full

    @functools.cached_property
    def atajo(self) -> Server:
        return self.stack.enter_context(servers.warm_atajo("redirect"))

    @functools.cached_property
    def nginx(self) -> Server:
        return self.stack.enter_context(servers.nginx())

    @functools.cached_property
    def no_parse(self) -> Server:
        return self.stack.enter_context(servers.no_parse())


def efficiency(rig: Rig, measure: str, atajo: Server, load: Load, target: float) -> Row:
    """Requests per CPU second, with `target` as a ratio to nginx's."""
    ours, theirs, limit = interleave(load, [atajo, rig.nginx, rig.no_parse], rig.rounds(20))
    base = per_cpu_second(theirs)
    ratio = per_cpu_second(ours) / base
    ratios = (per_cpu_second([a]) / per_cpu_second([b]) for a, b in zip(ours, theirs, strict=True))
    low, _, high = statistics.quantiles(ratios)
    return Row(
        f"Redirects per CPU second, {measure}",
        f"{per_cpu_second(ours):,.0f}: **{ratio:.2f}x** nginx (quartiles {low:.2f} to {high:.2f})",
        f"nginx {base:,.0f}; no parsing {per_cpu_second(limit):,.0f} ({per_cpu_second(limit) / base:.2f}x)",
        f"at least {target}x",
        ratio >= target,
    )


def keep_alive(rig: Rig) -> list[Row]:
    return [efficiency(rig, "kept alive", rig.atajo, Load(seconds=0.5), 1.4)]


def new_connection(rig: Rig) -> list[Row]:
    return [efficiency(rig, "a connection each", rig.atajo, Load(seconds=0.5, close=True), 1.4)]


def latency(rig: Rig) -> list[Row]:
    def text(rounds: list[Round]) -> str:
        p99s = [each.outcome.p99 * 1000 for each in rounds]
        return f"{statistics.median(p99s):.2f} ms (worst round {max(p99s):.2f})"

    ours, theirs = interleave(Load(seconds=3, rate=30_000), [rig.atajo, rig.nginx], rig.rounds(5))
    met = all(each.outcome.p99 < 0.005 for each in ours)
    return [Row("P99 at 30,000 redirects/s", text(ours), f"nginx {text(theirs)}", "under 5 ms", met)]


def memory(rig: Rig) -> list[Row]:
    with servers.scratch() as data, servers.atajo(data, "redirect") as empty:
        empty.wait_until_ready()
        base = empty.resident_bytes()
    send(Load(seconds=1), rig.atajo)
    ours = (rig.atajo.resident_bytes() - base) / fixtures.LINKS
    return [
        Row(
            "Resident memory a cached link",
            f"{ours:.0f} bytes, over {base / 2**20:.0f} MiB when empty",
            f"nginx {rig.nginx.resident_bytes() / fixtures.LINKS:.0f} bytes in all",
            "at most 200",
            ours <= 200,
        )
    ]


def start(rig: Rig) -> list[Row]:
    ready, warm = [], []
    with servers.data_with_links() as data:
        for _ in range(rig.rounds(5)):
            with servers.atajo(data) as server:
                ready.append(server.wait_until_ready())
                warm.append(server.wait_until_warm())
    with servers.nginx() as nginx:
        theirs = time.monotonic() - nginx.started
    return [
        Row(
            "From start to ready",
            f"{max(ready):.2f} s at worst; every link cached at {statistics.median(warm):.1f} s",
            f"nginx {theirs:.1f} s",
            "within 1 s",
            max(ready) <= 1,
        )
    ]


def syncs_per_second(path: Path, seconds: float) -> float:
    """The rate of a store that did nothing but append each link to a file and wait for the disk."""
    with path.open("ab", buffering=0) as file:
        count, began = 0, time.monotonic()
        while (elapsed := time.monotonic() - began) < seconds:
            file.write(bytes(200))
            os.fdatasync(file.fileno())
            count += 1
    return count / elapsed


def creations(rig: Rig) -> list[Row]:
    with servers.data_with_links() as data:
        # One long round, since pauses would let the server catch up on its background work for free.
        load = Load(seconds=rig.rounds(20), key=servers.create_key(data))
        with servers.atajo(data) as server:
            server.wait_until_warm()
            outcome = send(load, server)
        syncs = syncs_per_second(data / "appended", 2)
    rate = outcome.requests / outcome.seconds
    return [
        Row(
            "Durable creations a second, 64 clients",
            f"{rate:,.0f}: {rate / syncs:.1f}x the peer",
            f"a loop of `write` and `fdatasync` {syncs:,.0f}",
            "at least 5,000",
            rate >= 5000,
        )
    ]


SCENARIOS: dict[str, Callable[[Rig], list[Row]]] = {
    "keep-alive": keep_alive,
    "new-connection": new_connection,
    "latency": latency,
    "memory": memory,
    "start": start,
    "creations": creations,
}
