# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""librdmacm's own tools, and the programs that connect through it: perftest, qperf and fio."""

import json
import re

import pytest
from clients import CM_PORT, LOOPBACK, carrying, cm_pair, cm_server
from harness import SANITIZER_RUNTIME, finish, free_port, tcp_listening, wait_until


@pytest.mark.parametrize(("address", "options"), [(LOOPBACK, ()), ("::1", ("-q",))])
def test_rping(any_fabric, address, options):
    both = ("rping", "-a", address, "-C", 10, "-S", 4000, "-V", *options)
    with carrying(any_fabric, 2 * 10 * 4000):
        _, client = cm_pair(any_fabric, (*both, "-s"), (*both, "-c", "-v"))
    assert client.stdout.count("ping data") == 10


@pytest.mark.parametrize("options", [(), ("-m",)])
def test_ucmatose(any_fabric, options):
    both = ("ucmatose", "-c", 8, "-C", 10, "-S", 1000, *options)
    with carrying(any_fabric, 2 * 8 * 10 * 1000):
        cm_pair(any_fabric, (*both, "-b", LOOPBACK), (*both, "-s", LOOPBACK))


def test_udaddy(any_fabric):
    both = ("udaddy", "-c", 2, "-C", 10, "-S", 200)
    with carrying(any_fabric, 2 * 2 * 10 * 200):
        cm_pair(any_fabric, (*both, "-b", LOOPBACK), (*both, "-s", LOOPBACK))


def test_mckey(any_fabric):
    both = ("stdbuf", "-oL", "mckey", "-m", "239.1.2.3", "-C", 10, "-S", 200)
    with carrying(any_fabric, 10 * 200), any_fabric.start(*both) as receiver:
        assert any("joined" in line for line in receiver.stdout)
        any_fabric.run(*both, "-s")
        finish(receiver)
    assert any_fabric.counter("multicast_rcv_packets") >= 10


def test_rdma_server_and_client(any_fabric):
    with carrying(any_fabric, 2 * 16):
        server, client = cm_pair(
            any_fabric, ("rdma_server", "-s", LOOPBACK), ("rdma_client", "-s", LOOPBACK)
        )
    assert "end 0" in server.stdout
    assert "end 0" in client.stdout


def test_rdma_xserver_and_xclient(any_fabric):
    with carrying(any_fabric, 16):
        cm_pair(
            any_fabric, ("rdma_xserver", "-c", "x"), ("rdma_xclient", "-c", "x", "-s", LOOPBACK)
        )


@pytest.mark.parametrize("tool", [("ucmatose",), ("udaddy",), ("rstream", "-C", 10, "-I", 1)])
def test_tools_over_af_ib(default_fabric, tool):
    gid = (default_fabric.sysfs / "class/infiniband/softhca0/ports/1/gids/0").read_text().strip()
    both = (*tool, "-f", "gid", "-S", 100)
    with carrying(default_fabric, 2 * 10 * 100):
        cm_pair(default_fabric, (*both, "-b", gid), (*both, "-s", gid))


def test_rping_through_the_stock_provider(any_fabric):
    both, stock = ("rping", "-a", LOOPBACK, "-C", 10, "-S", 4000, "-V"), ("--provider", "rxe")
    with carrying(any_fabric, 2 * 10 * 4000):
        with cm_server(any_fabric, *both, "-s", flags=stock) as server:
            any_fabric.run(*both, "-c", flags=stock)
            finish(server)


@pytest.mark.parametrize("mode", ["blocking", "nonblocking"])
def test_rstream(any_fabric, mode):
    both = ("rstream", "-T", "verify", "-T", mode, "-S", 65536, "-C", 10, "-I", 5)
    with carrying(any_fabric, 2 * 65536 * 10 * 5):
        cm_pair(any_fabric, (*both, "-b", LOOPBACK), (*both, "-s", LOOPBACK))


@pytest.mark.parametrize("kind", ["bw", "lat"])
@pytest.mark.parametrize("verb", ["send", "write", "read", "atomic"])
def test_perftest(any_fabric, verb, kind):
    size = () if verb == "atomic" else ("-s", 1024)
    both = (f"ib_{verb}_{kind}", "-R", "-F", "-n", 20, *size)
    with carrying(any_fabric, 20 * (1024 if size else 8)):
        cm_pair(any_fabric, both, (*both, LOOPBACK))


def qperf(fabric, *arguments):
    port = free_port()
    with fabric.start("qperf", "-lp", port) as server:
        wait_until(lambda: tcp_listening(port), "the server")
        output = fabric.run("qperf", LOOPBACK, "-lp", port, "-uu", *arguments, "quit").stdout
        finish(server)
    return output


@pytest.mark.parametrize(
    "test",
    [
        "rc_bw",
        "rc_bi_bw",
        "rc_lat",
        "rc_rdma_read_bw",
        "rc_rdma_write_bw",
        "rc_rdma_write_poll_lat",
        "ver_rc_fetch_add",
        "ver_rc_compare_swap",
        "uc_bw",
        "uc_lat",
        "uc_rdma_write_lat",
        "ud_bw",
        "ud_lat",
    ],
)
def test_qperf(default_fabric, test):
    with carrying(default_fabric, 64):
        assert re.search(rf"{test}:\n\s+\w+\s+=\s+[1-9]", qperf(default_fabric, "-t", 1, test))


@pytest.mark.skipif(bool(SANITIZER_RUNTIME), reason="its server ends by destroying a NULL QP")
def test_qperf_through_rdma_cm(any_fabric):
    with carrying(any_fabric, 65536):
        assert re.search(r"bw\s+=\s+[1-9]", qperf(any_fabric, "-cm1", "-t", 1, "rc_bw"))


@pytest.mark.parametrize("verb", ["write", "read", "send"])
def test_fio(any_fabric, verb):
    fabric = any_fabric
    both = ("fio", "--name=job", "--ioengine=rdma", f"--port={CM_PORT}", "--bs=64k", "--size=4m")
    # fio allows no RNR retry, so the server posts a receive for every block at the start.
    with carrying(fabric, 4 << 20), cm_server(fabric, *both, "--rw=read", "--iodepth=64") as server:
        client = fabric.run(
            *both, "--rw=write", f"--hostname={LOOPBACK}", f"--verb={verb}", "--output-format=json"
        )
        finish(server)
    job = json.loads(client.stdout[client.stdout.index("{") :])["jobs"][0]
    assert (job["error"], job["write"]["io_bytes"]) == (0, 4 << 20)
