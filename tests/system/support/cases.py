"""Inputs for tests: the project's tables of cases, and public data sets."""

import json
import os
import secrets
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
URL = "https://example.com/first"
OTHER_URL = "https://example.com/second"


def unique(prefix="u"):
    """A word that no other test on the same server uses."""
    return prefix + secrets.token_hex(6)


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def cases(name):
    return json_lines(ROOT / "tests" / "cases" / name)


def data_set(name):
    """The path of a public data set. These are not part of the project, so the test is skipped without it."""
    folder = os.environ.get("ATAJO_TEST_DATA")
    if not folder or not Path(folder, name).exists():
        pytest.skip(f"needs the data set {name} in $ATAJO_TEST_DATA")
    return Path(folder, name)
