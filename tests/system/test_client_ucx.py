# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""UCX: the distribution's on each transport, and conda-forge's on a bond that loses a member."""

import contextlib
import re
import subprocess

import pytest
from clients import LOOPBACK, carrying, conda_prefix, traffic
from harness import (
    BUILD,
    EXAMPLES,
    SOURCE,
    Fabric,
    finish,
    free_port,
    tcp_listening,
    wait_until,
)

NEWEST_RELEASE = "1.22"
RELEASE = re.search(r"\d+\.\d+", subprocess.check_output(("ucx_info", "-v"), text=True))[0]
ITERATIONS = 100
# Built with MPI, it takes itself for one rank of a job unless told otherwise.
HELP = subprocess.run(("ucx_perftest", "-h"), capture_output=True, text=True).stdout
PERFTEST = ("ucx_perftest", "-P", 0) if "MPI mode" in HELP else ("ucx_perftest",)
BRIEFLY = ("-n", ITERATIONS, "-w", 1)
ENDLESSLY = ("-t", "tag_bw", "-s", 1 << 20, "-n", 10**9, "-w", 1)


def using(transports, devices="softhca0:1"):
    return ("env", f"UCX_TLS={transports}", f"UCX_NET_DEVICES={devices}")


def test_ucx_info_lists_the_verbs_transports(any_fabric):
    listing = any_fabric.run("ucx_info", "-d").stdout
    for transport in ("rc_verbs", "ud_verbs"):
        assert re.search(rf"Transport: {transport}\n#\s+Device: softhca0:1", listing)


@pytest.mark.parametrize(
    ("transport", "test", "size"),
    [
        ("rc_v", "tag_lat", 8),
        ("rc_v", "tag_bw", 4000),
        ("rc_v", "tag_bw", 1 << 20),
        ("rc_v", "ucp_put_bw", 65536),
        ("rc_v", "ucp_get", 65536),
        ("rc_v", "ucp_fadd", 8),
        ("rc_v", "ucp_cswap", 8),
        ("ud_v", "tag_lat", 8),
        ("ud_v", "tag_bw", 65536),
    ],
)
def test_protocols(any_fabric, transport, test, size):
    with carrying(any_fabric, ITERATIONS * size):
        any_fabric.pair(*using(transport), *PERFTEST, "-t", test, "-s", size, *BRIEFLY)


@pytest.mark.parametrize(
    ("transport", "test", "layout"),
    [
        ("rc_verbs", "put_lat", "short"),
        ("rc_verbs", "put_bw", "zcopy"),
        ("rc_verbs", "get", "bcopy"),
        ("rc_verbs", "fadd", "short"),
        ("rc_verbs", "cswap", "short"),
        ("ud_verbs", "am_lat", "short"),
    ],
)
def test_transports(any_fabric, transport, test, layout):
    options = ("-d", "softhca0:1", "-x", transport, "-t", test, "-D", layout, *BRIEFLY)
    with carrying(any_fabric, ITERATIONS * 8):
        any_fabric.pair(*PERFTEST, *options)


@contextlib.contextmanager
def transferring(fabric, *command, **options):
    """A server and a client of ucx_perftest that are under way."""
    port = free_port()
    with fabric.start(*command, "-p", port, **options) as server:
        wait_until(lambda: tcp_listening(port), "the server")
        with fabric.start(*command, "-p", port, LOOPBACK, **options) as client:
            yield server, client


def wait_for_traffic(fabric, device):
    before = traffic(fabric, device)[0]
    wait_until(lambda: traffic(fabric, device)[0] > before + (8 << 20), f"traffic on {device}")


def test_a_transfer_over_two_devices_reports_a_port_that_goes_down():
    rails = (
        *using("rc_v", "softhca0:1,softhca1:1"),
        "UCX_RC_TIMEOUT=10ms",
        "UCX_HANDLE_ERRORS=none",
    )
    with Fabric("--devices", 2) as fabric:
        with transferring(fabric, *rails, *PERFTEST, *ENDLESSLY) as ends:
            wait_for_traffic(fabric, "softhca0")
            wait_for_traffic(fabric, "softhca1")
            fabric.set("softhca1/1", "state=down")
            wait_until(lambda: any(end.poll() is not None for end in ends), "an error")
            result = finish(next(end for end in ends if end.poll() is not None), status=None)
        assert result.returncode != 0
        assert "retry" in (result.stdout + result.stderr).lower()

        fabric.set("softhca1/1", "state=active")
        with carrying(fabric, 1 << 20, "softhca1", "softhca1"):
            fabric.pair(*rails, *PERFTEST, "-t", "tag_bw", "-s", 1 << 20, *BRIEFLY)


@pytest.fixture(scope="module")
def newest():
    """conda-forge's UCX, and our provider built for the libibverbs that comes with it."""
    prefix = conda_prefix("ucx", NEWEST_RELEASE)
    script = """
        set -e
        source "$1/scripts/common.sh"
        configure "$3" -DBUILD_TESTING=OFF "-DCMAKE_PREFIX_PATH=$2"
        compile "$3" --target softhca_provider
    """
    folder = BUILD / f"ucx-{NEWEST_RELEASE}"
    subprocess.run(["bash", "-c", script, "bash", SOURCE, prefix, folder], check=True)
    # The strong fence reads through a key that UCX makes only on mlx5 devices.
    settings = (f"RDMAV_DRIVERS={folder}/lib/libsofthca", "UCX_FENCE_MODE=weak")
    return (*settings, f"{prefix}/bin/ucx_perftest")


@pytest.fixture
def bond():
    with Fabric("-f", EXAMPLES / "roce-bond.yaml") as fabric:
        yield fabric


@pytest.mark.parametrize(
    ("transport", "test", "size"),
    [
        ("rc_v", "tag_bw", 1 << 20),
        ("rc_v", "ucp_put_bw", 65536),
        ("rc_v", "ucp_get", 65536),
        ("rc_v", "ucp_fadd", 8),
        ("ud_v", "tag_bw", 65536),
    ],
)
def test_the_newest_ucx_on_a_bond(newest, bond, transport, test, size):
    with carrying(bond, ITERATIONS * size):
        bond.pair(*using(transport), *newest, "-t", test, "-s", size, *BRIEFLY)


def test_the_newest_ucx_logs_the_loss_of_a_member(newest, bond, tmp_path):
    line = "IB Async event on softhca0: Device link speed change"
    log = tmp_path / "log"
    command = ("stdbuf", "-oL", *using("rc_v"), "UCX_LOG_LEVEL=info", *newest, *ENDLESSLY)
    with log.open("w") as output, transferring(bond, *command, stdout=output) as ends:
        wait_for_traffic(bond, "softhca0")
        assert line not in log.read_text()
        bond.set("softhca0/1", "member.eth2=down")
        wait_until(lambda: log.read_text().count(line) == 2, "a line from each end")
        wait_for_traffic(bond, "softhca0")
        assert all(end.poll() is None for end in ends)
