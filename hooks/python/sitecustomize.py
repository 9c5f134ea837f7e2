"""Loaded by every Python that the gate starts, so that it imports the candidate's code.

An install points at the checkout it was made in, or holds a copy of it. Left alone, it would have
the gate test that checkout and pass the candidate. This folder runs under the project's Python,
3.7 or newer, and imports nothing that start-up has not loaded already.
"""

import os
import sys

import _gitsem_imports

sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_gitsem_imports.turn_to_candidate()

# Hand on to the sitecustomize that this one hides, if there is one.
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this
