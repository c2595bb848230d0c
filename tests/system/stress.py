# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the stress tests and the soak share: running their programs, and looking for leaks."""

import contextlib
import json
from pathlib import Path

import pytest
from harness import SOFTHCA, finish, program, started, wait_until

SKIPPED = 77
PROVIDERS = {"softhca": (), "rxe": ("--provider", "rxe")}

on_both_providers = pytest.mark.parametrize("flags", PROVIDERS.values(), ids=PROVIDERS.keys())


def stress(name, *arguments, flags=(), wrapper=()):
    """Runs a program of tests/stress on a fabric of its own, and returns what it printed."""
    command = (SOFTHCA, "run", "--require-traffic", *flags, program(f"stress_{name}"), *arguments)
    with started(*wrapper, *command) as child:
        result = finish(child, status=None)
    if result.returncode == SKIPPED:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0 and not result.stderr, f"{result.returncode}: {result.stderr}"
    return result.stdout


def supervisor_pid(fabric):
    """Not by pgrep, which deadlocks when AddressSanitizer is preloaded."""
    for process in Path("/proc").iterdir():
        with contextlib.suppress(OSError, ValueError):
            pid, name, _, parent, *_ = (process / "stat").read_bytes().split()
            if name == b"(softhca-fabric)" and int(parent) == fabric.founder_pid:
                return int(pid)
    raise LookupError("the fabric has no supervisor")


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def mappings(pid):
    return len(Path(f"/proc/{pid}/maps").read_text().splitlines())


def live_objects(fabric):
    """The counts in "rdma resource show" that are not 0."""
    (device,) = json.loads(fabric.run("rdma", "-j", "resource", "show").stdout)
    counts = {kind: device[kind] for kind in ("pd", "cq", "qp", "mr", "ctx")}
    return {kind: count for kind, count in counts.items() if count}


def await_release(fabric, supervisor, idle_descriptors):
    wait_until(lambda: not live_objects(fabric), "the objects of the dead to be released")
    wait_until(
        lambda: descriptors(supervisor) <= idle_descriptors, "the supervisor's descriptors to close"
    )
