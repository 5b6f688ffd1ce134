"""Most tests share one server with the default settings, each under accounts of its own. The rest take a `site`."""

import subprocess

import pytest

pytest.register_assert_rewrite("support")

from support.process import BINARY, Site  # noqa: E402


def pytest_sessionstart():
    if not BINARY.exists():
        raise pytest.UsageError(f"There is no binary at {BINARY}. Run scripts/test, or set ATAJO_BINARY.")


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=False).returncode != 0:
        pytest.skip("needs the right to mount a small tmpfs")
    try:
        with Site(tmp_path, disk / "data") as site:
            yield site
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("shared")) as site:
        yield site


@pytest.fixture(scope="session")
def server(shared_site):
    return shared_site.serve()


@pytest.fixture
def anonymous(server):
    return server.anonymous.using(None)


@pytest.fixture
def owner(shared_site, server):
    return shared_site.account(server)


@pytest.fixture
def stranger(shared_site, server):
    return shared_site.account(server)


@pytest.fixture
def admin(shared_site, server):
    return shared_site.account(server, admin=True)
