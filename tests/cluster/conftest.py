"""Tests on the large engines. Each file starts those it needs, as in scripts/lib/cluster/part.py, and none skips."""

import signal

import pytest

pytest.register_assert_rewrite("support")

from cluster.certificates import Authority  # noqa: E402
from cluster.clickhouse import ClickHouse  # noqa: E402
from cluster.dynamodb import DynamoDB  # noqa: E402
from cluster.place import Place  # noqa: E402
from cluster.process import kill_all  # noqa: E402
from support.process import Site  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def _no_server_outlives_the_tests(tmp_path_factory):
    # Servers run detached, so a run that is ended from outside has to unwind as it does for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    yield
    kill_all(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def new_place(tmp_path_factory):
    """Makes a place for a part, in a fixture of any scope."""
    return lambda name="part": Place(tmp_path_factory.mktemp(name))


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def clickhouse(new_place):
    with ClickHouse(new_place("clickhouse")) as part:
        yield part


@pytest.fixture(scope="module")
def dynamodb(new_place):
    with DynamoDB(new_place("dynamodb")) as part:
        yield part


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site
