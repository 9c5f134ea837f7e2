import os
import signal

import pytest
from hypothesis import settings
from team import Team

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_auto_num_workers():
    return os.cpu_count() + 2  # the tests spend much of their time waiting for processes


@pytest.fixture
def team(tmp_path):
    """A repository with a few files on main, a gate that passes, and no agents yet."""
    made = Team(tmp_path)
    yield made
    made.stop_processes()
