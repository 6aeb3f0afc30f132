"""Sorts the tests into tiers, and shares them among parallel workers.

A test is quick unless it has one of the marks in `NOT_QUICK`.
"""

import os

import pytest

MARKS = {
    "slow": "starts child processes, really waits, fuzzes for long or installs",
    "postgres": "needs Postgres",
    "browser": "needs Chromium",
    "model_server": "needs llama-server or ollama",
}
# soulmem's own pytest plugin registers `real_model`, and Hypothesis marks its tests by itself.
NOT_QUICK = {*MARKS, "real_model", "hypothesis"}
MARK_OF_FIXTURE = {"postgres_server": "postgres", "chromium": "browser"}
MOST_WORKERS = 8


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the quick tier")


def pytest_configure(config):
    for name, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{name}: this test {meaning}")


def pytest_xdist_auto_num_workers(config):
    """Start more workers than there are cores, because tests spend part of their time waiting."""
    spare = 1 if config.getoption("quick") else 2
    return min((os.cpu_count() or 1) + spare, MOST_WORKERS)


def marks_of(item):
    return {mark.name for mark in item.iter_markers()}


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        for fixture in MARK_OF_FIXTURE.keys() & set(item.fixturenames):
            item.add_marker(MARK_OF_FIXTURE[fixture])
        # One worker runs every real model, so each is downloaded and loaded once.
        if marks_of(item) & {"real_model", "model_server"}:
            item.add_marker(pytest.mark.xdist_group("models"))
    yield  # Other plugins read these marks here, and add their own.
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if marks_of(item) & NOT_QUICK])
        items[:] = [item for item in items if not marks_of(item) & NOT_QUICK]
