"""The pytest plugin: a `fake_model` fixture, and a switch that forbids real model requests."""

from collections.abc import Generator, Iterator

import pytest

from soulmem.core.model import override_model
from soulmem.models.transport.guard import SWITCH
from soulmem.testing.fake import FakeModel


@pytest.fixture
def fake_model() -> Iterator[FakeModel]:
    """Provide a `FakeModel` that answers every step of the test. Script it with `add(...)`."""
    with override_model(FakeModel()) as model:
        yield model


def pytest_addoption(parser: pytest.Parser) -> None:
    purpose = "make every real model request fail, except in tests marked real_model"
    parser.getgroup("soulmem").addoption("--no-real-models", action="store_true", help=purpose)
    parser.addini("soulmem_no_real_models", purpose, type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "real_model: this test may send requests to a real model")
    if config.getoption("no_real_models") or config.getini("soulmem_no_real_models"):
        # For the whole run, so that it also holds during collection and in shared fixtures.
        patch = pytest.MonkeyPatch()
        patch.setenv(SWITCH, "1")
        config.add_cleanup(patch.undo)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    with pytest.MonkeyPatch.context() as patch:
        if item.get_closest_marker("real_model"):
            patch.delenv(SWITCH, raising=False)
        return (yield)
