# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Verbs from many threads at once. In a ThreadSanitizer build, any report fails the test."""

import os

import pytest
from stress import stress


@pytest.mark.parametrize(
    "scenario", ["shared-qp", "objects", "contexts", "events", "deregistration"]
)
def test_threads(scenario):
    stress("threads", scenario)


def test_forks(monkeypatch):
    # A forked child cannot join the threads that had ended in its parent.
    monkeypatch.setenv("TSAN_OPTIONS", f"{os.getenv('TSAN_OPTIONS', '')}:report_thread_leaks=0")
    stress("threads", "forks")
