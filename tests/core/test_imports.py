import subprocess
import sys

import pytest

HEAVY = {"openai", "instructor", "mistralrs", "sqlite3", "psycopg", "dbos", "pytest", "numpy"}


@pytest.mark.parametrize("package", ["soulmem", "soulmem.steps", "soulmem.testing"])
@pytest.mark.slow
def test_importing_loads_no_sdk_database_driver_or_pytest(package):
    code = f"import sys, {package}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert package in loaded
    assert not loaded & HEAVY
