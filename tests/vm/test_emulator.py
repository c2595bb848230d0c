# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The emulator as an ordinary user, where Yama forbids one process to write into another."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest
from guest import changed, meet
from harness import BUILD

NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
SCOPE = "/proc/sys/kernel/yama/ptrace_scope"
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def softhca():
    """A copy of the command, because the build tree may be closed to other users."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, Path(folder, part), symlinks=True)
        yield Path(folder, "bin", "softhca")


@pytest.mark.parametrize("scope", [1, 2])
@pytest.mark.parametrize(
    "command",
    [
        "ibv_rc_pingpong -c",
        "ib_write_bw -F -s 1048576",
        pytest.param("ibv_ud_pingpong -c -e", marks=slow),
        pytest.param("ib_write_lat -F", marks=slow),
        pytest.param("ib_read_bw -F -s 1048576", marks=slow),
        pytest.param("ib_send_bw -F", marks=slow),
        pytest.param("ib_atomic_lat -F", marks=slow),
    ],
)
def test_stock_program(softhca, command, scope):
    side = (softhca, "run", "-n", "yama", "--require-traffic", "--", *command.split(), "-n", 50)
    with changed(f"echo {scope} >{SCOPE}", f"echo 0 >{SCOPE}"):
        output = meet(side, side, **NOBODY)
    assert re.search(r"^50 iters|^ \d+ +50 ", output, re.M), output
