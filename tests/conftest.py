import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from loopback import Site

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

OVERRIDES = ("SEED_URLS", "NAVIGATION_MODE", "CRAWL_MAX_DEPTH", "CRAWL_MAX_PAGES", "RECRAWL_INTERVAL", "INIT_ON_START")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped here. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty data folder. Tests also run in an empty folder, so that none sees the shipped seeds.toml."""
    for name in [name for name in os.environ if name.startswith("DOCSPIDER_") or name in OVERRIDES]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DOCSPIDER_EMBEDDINGS", "off")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")  # never the developer's own
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def unseen_menus():
    """A menu is recognised by its links, and tests show different markup for the same ones."""
    if menus := sys.modules.get("docspider.navigation.menus"):
        menus._seen.clear()


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def other_site():
    with Site() as served:
        yield served
