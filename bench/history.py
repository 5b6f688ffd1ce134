"""A year of clicks, posted through the API, and the scenario that queries it."""

import bisect
import functools
import itertools
import json
import random
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import fixtures
import servers
from machine import ATAJO, BenchError
from rig import Rig
from table import Row

LINKS = 100_000
# Those of the first link, and those that the others share.
HOT_CLICKS = 10_000_000
OTHER_CLICKS = 2_000_000
DAY = 86_400
YEAR = 365 * DAY
LINES_A_POST = 48_000


def link_rows() -> list[str]:
    """With the heading."""
    with fixtures.links().open() as file:
        return list(itertools.islice(file, LINKS + 1))


def codes() -> list[str]:
    return [row.partition(",")[0] for row in link_rows()[1:]]


@functools.lru_cache(maxsize=1)
def timestamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()[:19] + "Z"


def click_lines(start: int) -> Iterator[str]:
    """Evenly over the year. Each of the other links has one click, and the rest go by Zipf popularity."""
    names = {"X-Forwarded-For": "ip", "User-Agent": "user_agent", "Referer": "referrer"}
    visitors = []
    for line in fixtures.varied_visitors().read_text().splitlines():
        headers = (header.split(": ", 1) for header in line.split("\t"))
        visitors.append(json.dumps({names[name]: value for name, value in headers if name in names})[1:])

    chance = random.Random(3)
    hot, *others = codes()
    popularity = list(itertools.accumulate(1 / rank for rank in range(1, LINKS)))
    others += [
        others[bisect.bisect(popularity, chance.random() * popularity[-1])] for _ in range(OTHER_CLICKS - len(others))
    ]
    chance.shuffle(others)
    for index, other in enumerate(others):
        when = timestamp(start + index * YEAR // OTHER_CLICKS)
        for code in (other, *[hot] * (HOT_CLICKS // OTHER_CLICKS)):
            yield f'{{"code":"{code}","time":"{when}",{visitors[int(chance.random() * len(visitors))]}\n'


def post_history(data: Path) -> None:
    with servers.scratch() as folder:
        (folder / "links.csv").write_text("".join(link_rows()))
        subprocess.run([ATAJO, "import", folder / "links.csv", "--data", data], check=True, stdout=2)
    key = servers.create_key(data)
    start = int(time.time()) // DAY * DAY - YEAR
    (data / "start").write_text(str(start))
    lines = click_lines(start)
    with servers.atajo(data) as server:
        server.wait_until_ready()
        while body := "".join(itertools.islice(lines, LINES_A_POST)):
            server.call(key, "clicks", body)
        server.wait_until_counted(HOT_CLICKS + OTHER_CLICKS)
        server.wait_until_idle()


def make_plain_table(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            CREATE TABLE clicks (link, time, PRIMARY KEY (link, time)) WITHOUT ROWID;
            WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT {HOT_CLICKS})
            INSERT INTO clicks SELECT 1, n * {YEAR} / {HOT_CLICKS} FROM numbers""")


def milliseconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return (time.monotonic() - began) * 1000


def queries(rig: Rig) -> list[Row]:
    with closing(sqlite3.connect(fixtures.cached("plain-clicks.db", make_plain_table))) as database:
        by_day = f"SELECT time / {DAY}, count(*) FROM clicks WHERE link = 1 GROUP BY 1"
        plain = milliseconds(lambda: database.execute(by_day).fetchall())

    with servers.copy_of(fixtures.cached("history", post_history)) as data, servers.atajo(data) as server:
        key = servers.create_key(data)
        start = int((data / "start").read_text())
        year = f"analytics?granularity=day&tz=Europe/Madrid&start={timestamp(start)}&end={timestamp(start + YEAR)}"
        server.wait_until_ready()
        server.wait_until_idle()

        def row(measure: str, path: str, clicks: int | None = None, target: int | None = None, peer: str = "") -> Row:
            total = server.call(key, path)["total_clicks"]
            if total == 0 or clicks not in (None, total):
                raise BenchError(f"The answer to {path} has {total:,} clicks.")
            times = [milliseconds(lambda: server.call(key, path)) for _ in range(rig.rounds(15))]
            median = statistics.median(times)
            figure = f"{median:.1f} ms (worst {max(times):.1f})"
            return Row(measure, figure, peer, f"within {target} ms" if target else "", not target or median <= target)

        of_link = f"links/{codes()[0]}/{year}"
        peer = f"SQLite with a row a click, days alone: {plain:,.0f} ms"
        return [
            row("A year of a link with 10 million clicks", of_link, HOT_CLICKS, 50, peer),
            row("The same, of one country", f"{of_link}&country=US"),
            row("A year of an account with 100,000 links", year, HOT_CLICKS + OTHER_CLICKS, 200),
            row("The same, of one country", f"{year}&country=US"),
        ]
