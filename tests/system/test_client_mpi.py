# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Open MPI over UCX and libfabric, with the checks of tests/clients/mpi_check.c."""

import subprocess

import pytest
from clients import carrying
from harness import EXAMPLES, SANITIZER_RUNTIME, SOFTHCA, program
from isolated import IsolatedFabric

CHECK = program("mpi-check")
MEBIBYTE = 1 << 20


def mpirun(**settings):
    settings = {"btl": "self"} | settings
    options = (word for name, value in settings.items() for word in ("--mca", name, value))
    return ("mpirun", "--allow-run-as-root", "--oversubscribe", *options)


OVER_UCX = {"pml": "ucx", "osc": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
UCX_SETTINGS = ("env", "UCX_TLS=rc_v,self")
if CHECK.exists() and ") 4." in subprocess.check_output(("mpirun", "--version"), text=True):
    ON_LOOPBACK, OFI_OSC, TCP_OSC = {"oob_tcp_if_include": "lo"}, "pt2pt", "pt2pt"
else:
    ON_LOOPBACK, OFI_OSC, TCP_OSC = {}, "ucx", "rdma"
    UCX_SETTINGS += ("UCX_FENCE_MODE=weak",)
OVER_OFI = {"pml": "cm", "mtl": "ofi", "osc": OFI_OSC, "mtl_ofi_provider_include": "verbs;ofi_rxm"}
UCX = (*UCX_SETTINGS, *mpirun(**OVER_UCX, **ON_LOOPBACK))
LIBFABRIC = (*UCX_SETTINGS, *mpirun(**OVER_UCX | OVER_OFI, **ON_LOOPBACK))

pytestmark = [
    pytest.mark.skipif(not CHECK.exists(), reason="pkg-config did not find Open MPI"),
    pytest.mark.skipif(bool(SANITIZER_RUNTIME), reason="each run takes half a minute under ASan"),
]


def assert_all_passed(result):
    for rank in range(4):
        assert f"rank {rank} of 4 passed" in result.stdout, result.stderr


@pytest.mark.parametrize("command", [UCX, LIBFABRIC], ids=["ucx", "libfabric"])
def test_four_ranks(any_fabric, command):
    # Each rank sends a mebibyte to each of the others, and puts and gets another.
    with carrying(any_fabric, 4 * 5 * MEBIBYTE):
        assert_all_passed(any_fabric.run(*command, "-np", 4, CHECK))


@pytest.fixture
def two_hosts():
    with IsolatedFabric("-f", EXAMPLES / "two-hosts.yaml") as fabric:
        yield fabric


def run_on_two_hosts(fabric, command, rank=(CHECK,)):
    # Debian 13's mpirun crashes on a command line with a colon, so each rank picks its own host.
    script = 'exec "$0" run --host node$((${OMPI_COMM_WORLD_RANK-$PMI_RANK} / 2 + 1)) "$@"'
    on_its_host = ("sh", "-c", script, SOFTHCA, "-n", fabric.name)
    assert_all_passed(fabric.run(*command, "-np", 4, *on_its_host, *rank))


def test_four_ranks_on_two_hosts(two_hosts):
    with carrying(two_hosts, 4 * MEBIBYTE, "softhca0", "softhca1"):
        with carrying(two_hosts, 4 * MEBIBYTE, "softhca1", "softhca0"):
            run_on_two_hosts(two_hosts, UCX)


def test_four_ranks_over_tcp_on_the_declared_addresses(two_hosts):
    command = mpirun(pml="ob1", osc=TCP_OSC, btl="tcp,self", btl_tcp_if_include="198.51.100.0/24")
    run_on_two_hosts(two_hosts, command)
