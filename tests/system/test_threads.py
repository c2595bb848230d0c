# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Verbs from many threads at once. In a ThreadSanitizer build, any report fails the test."""

import pytest
from stress import stress


@pytest.mark.parametrize(
    "scenario", ["shared-qp", "objects", "contexts", "events", "deregistration", "forks"]
)
def test_threads(scenario):
    stress("threads", scenario)
