"""What a test needs and a machine may lack. The test is then skipped, but in CI it fails."""

import os
import shutil

import pytest


def missing(reason):
    if os.environ.get("GITSEM_TEST_REQUIRE_ALL"):
        pytest.fail(f"{reason}, and GITSEM_TEST_REQUIRE_ALL is set")
    pytest.skip(reason)


def program(name):
    """The path of a program that the test cannot do without."""
    return shutil.which(name) or missing(f"{name} is not on PATH")
