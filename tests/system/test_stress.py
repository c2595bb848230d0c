# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The data path under random work, at scale, and in confined processes."""

import pytest
from harness import program
from stress import PROVIDERS, on_both_providers, stress

STATUSES = {
    "success",
    "local length error",
    "local protection error",
    "Work Request Flushed Error",
    "remote invalid request error",
    "remote access error",
    "remote operation error",
    "RNR retry counter exceeded",
}
CONFINEMENTS = {
    "free": {},
    "rxe": {"flags": PROVIDERS["rxe"]},
    "seccomp": {"wrapper": [program("without_process_vm")]},
}
ONE_SIDED = ["sleeping-target", "last-byte", "atomics"]


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        pytest.param((1, 600), {}, id="free"),
        pytest.param((2, 600, "aligned"), CONFINEMENTS["rxe"], id="rxe"),
        pytest.param((3, 400), CONFINEMENTS["seccomp"], id="seccomp"),
        pytest.param((4, 400), {"flags": ["--roce"]}, id="roce"),
    ],
)
def test_random_requests_follow_the_model(arguments, options):
    counts = stress("property", *arguments, **options).splitlines()
    assert {line.split(maxsplit=1)[1] for line in counts} == STATUSES


@pytest.mark.parametrize("options", CONFINEMENTS.values(), ids=CONFINEMENTS.keys())
@pytest.mark.parametrize("scenario", ONE_SIDED)
def test_one_sided(scenario, options):
    stress("one_sided", scenario, **options)


@pytest.mark.parametrize("scenario", ONE_SIDED)
def test_one_sided_between_pid_namespaces(scenario):
    stress("one_sided", scenario, "pid-namespaces")


@on_both_providers
def test_64_processes_all_to_all(flags):
    stress("all_to_all", 64, 64, 3, flags=flags)


def test_65536_qps():
    """In one process, which by default may have fewer mappings than that."""
    stress("all_to_all", 1, 65536, 1)
