import os
import shutil
from pathlib import Path

import pytest

REFERENCE = Path(os.environ.get("DRIFTLINE_REFERENCE", Path(__file__).resolve().parents[2] / "shared"))


def _lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and nothing may skip in CI")
    pytest.skip(f"{what} is missing")


@pytest.fixture(scope="session")
def reference():
    """The folder of public streams and sample files beside the checkout."""
    if not (REFERENCE / "streams").is_dir():
        _lacking(f"The reference folder {REFERENCE}")
    return REFERENCE


@pytest.fixture(scope="session")
def program():
    """Finds a program that a test needs, such as kcat or promtool."""
    return lambda name: shutil.which(name) or _lacking(f"The program {name}")
