import os

# No dependency may phone home from a test.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")

pytest_plugins = ["tests.support.stores", "tests.support.tiers"]
