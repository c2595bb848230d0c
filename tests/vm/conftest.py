# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""These tests run inside the guest that tests/vm/run boots, and change its network."""

import sys
from pathlib import Path

import pytest

sys.path[:0] = [str(Path(__file__).parents[1] / part) for part in ("system", "differential")]


def pytest_configure(config):
    if not Path("/run/job/main").exists():
        raise pytest.UsageError("these tests run only in a guest: use ./dev test --vm")
    config.addinivalue_line("markers", "slow: left out by --quick")
