import gc
import os

import pytest

# No dependency may phone home from a test.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")

pytest_plugins = ["tests.support.stores", "tests.support.tiers"]

# Importing the SDKs makes a great many objects that live to the end of the run. Scanning them
# would cost each full garbage collection about a third of a second.
gc.disable()


@pytest.hookimpl(trylast=True)
def pytest_collection_finish():
    gc.freeze()
    gc.enable()
