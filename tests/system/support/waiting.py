"""Waiting for conditions, and running things at once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta


def eventually(condition, within=30):
    """Returns the condition's first true value. Fails if a try begun after `within` seconds still has none."""
    deadline = time.monotonic() + within
    while True:
        late = time.monotonic() > deadline
        if value := condition():
            return value
        assert not late, f"still false after {within} s"
        time.sleep(0.01)


def at_once(function, items):
    """Calls the function on each item, on threads that start together, and returns the results in order."""
    items = list(items)
    start = threading.Barrier(len(items))

    def call(item):
        start.wait()
        return function(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(call, items))


def now():
    return datetime.now(UTC)


def from_now(seconds):
    """In RFC 3339."""
    return (now() + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")


def wait_until(moment):
    """Returns once the clock has passed a time given in RFC 3339."""
    eventually(lambda: now() > datetime.fromisoformat(moment))
