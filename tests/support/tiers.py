"""The test tiers. A test is quick unless it has one of the marks below."""

import pytest

MARKS = {
    "slow": "starts child processes, really waits, fuzzes for long or installs",
    "postgres": "needs Postgres",
    "browser": "needs Chromium",
    "model_server": "needs llama-server or ollama",
}
NOT_QUICK = {*MARKS, "real_model"}  # soulmem's own pytest plugin registers `real_model`.
MARK_OF_FIXTURE = {"postgres_server": "postgres", "page": "browser"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the quick tier")


def pytest_configure(config):
    for name, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{name}: this test {meaning}")


def is_quick(item):
    return NOT_QUICK.isdisjoint(mark.name for mark in item.iter_markers())


@pytest.hookimpl(tryfirst=True)  # Add the marks before `-m` selects by them.
def pytest_collection_modifyitems(config, items):
    for item in items:
        for fixture in MARK_OF_FIXTURE.keys() & set(item.fixturenames):
            item.add_marker(MARK_OF_FIXTURE[fixture])
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)
