# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The data path never corrupts, hangs or stalls a program (tests/safety)."""

import re

import pytest
from harness import SANITIZER_RUNTIME, program, softhca
from rules import groups_in, run_group

# In these groups it matters whether the kernel copies, or the sender through its own mapping.
ALSO_SHARED = ("freed", "in_flight", "stopped", "stores")
RUNS = [("--warm", group) for group in groups_in("safety")]
RUNS += [("--warm-shared", group) for group in ALSO_SHARED]
VALGRIND = ("valgrind", "--quiet", "--error-exitcode=1")
CHECKERS = {
    "tsan": (program("correct_program_tsan"),),
    "memcheck": (*VALGRIND, program("correct_program")),
    "helgrind": (*VALGRIND, "--tool=helgrind", program("correct_program")),
}


@pytest.mark.parametrize(("mode", "group"), RUNS)
def test_safety(mode, group):
    assert "softhca:" not in run_group("verbs_safety", mode, group).stderr


@pytest.mark.parametrize("mode", ("--warm", "--warm-shared"))
def test_stores_without_restartable_sequences(mode, monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0")
    test_safety(mode, "stores")


def test_explain_says_when_deregistration_drops_a_small_message():
    result = run_group("verbs_safety", "--warm", "freed", "*deregistration", flags=("--explain",))
    assert re.search(r"WR_FLUSH_ERR: .* deregistered before the poll", result.stderr)


def explain_grace(test, *flags):
    options = {"flags": ("--explain", *flags)}
    return run_group("verbs_safety", *flags, "--warm", "grace", test, **options).stderr


@pytest.mark.parametrize("test", ("*_of_datagrams", "*_on_uc"))
def test_explain_says_when_the_allowance_saves_a_message(test):
    assert re.search(r"^softhca: verbs_safety\[\d+\]: .*allowance", explain_grace(test), re.M)


def test_without_allowances_a_late_receive_misses_its_message():
    assert "is dropped" in explain_grace("a_late_receive*", "--no-allowances")


@pytest.mark.skipif(bool(SANITIZER_RUNTIME), reason="a process can have only one checker")
@pytest.mark.parametrize("shape", ("threads", "processes"))
@pytest.mark.parametrize("checker", CHECKERS)
def test_a_checker_finds_nothing_in_a_correct_program(checker, shape):
    assert softhca("run", "--require-traffic", *CHECKERS[checker], shape).stderr == ""
