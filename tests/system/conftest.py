# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Fabrics that many tests use, and the environment of a sanitizer build."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, SANITIZER_RUNTIME, Fabric, softhca

# ip copies a string onto itself. OpenSM frees a MAD on its answer, before write() has returned.
STOCK_FAULTS = "interceptor_via_fun:print_route\ninterceptor_via_lib:libosmvendor.so\n"


def pytest_configure():
    """In a sanitizer build, makes every program that a test starts able to load the shim."""
    if not SANITIZER_RUNTIME:
        return
    # Reports go to files, which scripts/sanitize prints: the supervisor has no stderr.
    reports = BUILD / "sanitizer-reports"
    reports.mkdir(exist_ok=True)
    reports.chmod(0o1777)
    shared = f"log_path={reports}/report:allocator_may_return_null=1"
    # Stock programs leak, and are not instrumented. Every user must be able to read this file.
    excused = Path(tempfile.mkdtemp(), "asan.supp")
    atexit.register(shutil.rmtree, excused.parent)
    excused.parent.chmod(0o755)
    excused.write_text(STOCK_FAULTS)
    os.environ.update(
        LD_PRELOAD=SANITIZER_RUNTIME,
        ASAN_OPTIONS=f"{shared}:detect_leaks=0:alloc_dealloc_mismatch=0:suppressions={excused}",
        # Beside gcc's ASan, only UBSan's summary reaches the file. The rest goes to stderr.
        UBSAN_OPTIONS=f"{shared}:print_stacktrace=1:print_summary=1:report_error_type=1",
        TSAN_OPTIONS=f"{shared}:ignore_noninstrumented_modules=1:die_after_fork=0",
    )


def pytest_sessionfinish(session, exitstatus):
    """Tells ctest of a file in which nothing ran, which it would show as passed."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if "skipped" in outcomes and not {"passed", "failed", "error"} & outcomes.keys():
        session.exitstatus = 77


@pytest.fixture
def default_fabric():
    with Fabric() as fabric:
        yield fabric


@pytest.fixture(params=[(), ("--roce",)], ids=["infiniband", "roce"])
def any_fabric(request):
    with Fabric(*request.param) as fabric:
        yield fabric


@pytest.fixture
def capture(tmp_path):
    """The fabric file of a paste, and the warnings without their common start."""

    def run(paste, *options, status=0):
        (tmp_path / "paste").write_bytes(paste if isinstance(paste, bytes) else paste.encode())
        result = softhca("capture", "--from", "paste", *options, cwd=tmp_path, status=status)
        (tmp_path / "host.yaml").write_text(result.stdout)
        return result.stdout, result.stderr.replace("softhca: warning: ", "").splitlines()

    return run
