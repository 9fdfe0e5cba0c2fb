import os
import sysconfig
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import node_host
from tests.support.clones import Clone
from tests.support.hosts import Release, releases
from tests.support.model import Model
from tests.support.systems import HOME_VARIABLES, SYSTEM_VARIABLES
from tests.support.versions import CONFIG_HOOKS, git_has
from tests.windows import cannot_run

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

PROJECT = Path(__file__).parent.parent
RELEASES = releases()
SLOW_FILES = ("test_upgrade.py", "test_packaging.py")
IN_CI = bool(os.environ.get("CI"))


def pytest_addoption(parser):
    parser.addoption("--require-new-git", action="store_true", help="fail unless Git has config hooks")


def pytest_configure(config):
    if config.getoption("--require-new-git") and not git_has(CONFIG_HOOKS):
        raise pytest.UsageError("the git on PATH is too old for config hooks")


def pytest_itemcollected(item):
    if item.path.name in ("test_hooks.py", "test_trust.py"):
        item.add_marker("new_git")
    if is_slow(item):
        item.add_marker("slow")
    if reason := cannot_run.reason_for(item):
        item.add_marker(pytest.mark.skip(reason=reason))


def is_slow(item):
    """Of the tests that start a host, only those of the main job on the newest one are quick."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    has_older_host = any(value in RELEASES[:-1] for value in parameters if isinstance(value, Release))
    starts_a_host = "model" in item.fixturenames and not item.get_closest_marker("main_job")
    is_in_slow_place = item.path.parent.name == "crash" or item.path.name in SLOW_FILES
    return has_older_host or starts_a_host or is_in_slow_place or "browser" in item.fixturenames


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(request, tmp_path_factory):
    """Nothing of the developer's reaches a test: no home, no Git settings, no keys."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("DSH_GIT_TEST_NODE", "PIP_", "UV_", "SSL_", "PYTEST_"))
        or name in SYSTEM_VARIABLES
    }
    original = dict(os.environ)
    os.environ.clear()
    os.environ.update(
        kept | dict.fromkeys(HOME_VARIABLES, str(tmp_path_factory.mktemp("home"))),
        PATH=f"{sysconfig.get_path('scripts')}{os.pathsep}{original['PATH']}",
        KF_RULE_CACHE_DIR=str(tmp_path_factory.getbasetemp().parent / "scanner-rules"),
        GIT_CONFIG_NOSYSTEM="1",
        LC_ALL="C.UTF-8",
    )
    os.umask(0o022)
    return original


@pytest.fixture
def installer_environment(_isolated_environment):
    """The developer's own settings, for the tests that install packages."""
    return {**_isolated_environment, "KF_RULE_CACHE_DIR": os.environ["KF_RULE_CACHE_DIR"]}


@pytest.fixture
def repo(tmp_path):
    clone = Clone(tmp_path / "app")
    clone.git("init", "-q")
    clone.commit({"README": "app\n"}, "Start")
    return clone


@pytest.fixture
def author(repo):
    """A clone whose origin is the bare repository `../origin.git`."""
    repo.git("init", "-q", "--bare", "../origin.git")
    repo.git("remote", "add", "origin", repo.root.parent / "origin.git")
    repo.git("push", "-q", "-u", "origin", "main")
    return repo


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture(params=RELEASES, ids=lambda release: release.version)
def release(request):
    return request.param


@pytest.fixture(params=[one for one in RELEASES if one.format], ids=lambda release: release.version)
def recent_release(request):
    """The releases that take our plugin and lock their sessions."""
    return request.param


@pytest.fixture
def newest():
    return RELEASES[-1]


@pytest.fixture
def under_node(newest, tmp_path_factory):
    if "DSH_GIT_TEST_NODE" not in os.environ:
        pytest.skip("DSH_GIT_TEST_NODE does not name a Node 24")
    return node_host.unpacked(newest, tmp_path_factory.getbasetemp().parent / f"host-{newest.version}")
