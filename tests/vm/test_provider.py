# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Our provider on the kernel's Soft-RoCE devices."""

import os
import re
from pathlib import Path

import pytest
import pyverbs_suite
from guest import IPV4_GID, OURS, STOCK, await_ipv4_gid, changed, meet
from harness import BUILD, SOFTHCA, call, finish, program, started, wait_until

slow = pytest.mark.slow
MIXED_ENDS = [
    pytest.param(OURS, STOCK, id="ours-serves"),
    pytest.param(STOCK, OURS, id="stock-serves", marks=slow),
]


def provider(*prefix, **variables):
    output = call(*prefix, program("provider_probe"), env=os.environ | variables).stdout
    return re.match(r"rxe0 .*/lib(\w+)-rdmav", output)[1]


def test_it_takes_a_kernel_device_only_when_asked():
    loaded = {"RDMAV_DRIVERS": str(BUILD / "lib" / "libsofthca")}
    assert provider(*OURS) == "softhca"
    assert provider(**loaded) == "rxe"
    assert provider(**loaded, SOFTHCA_PROVIDER="all") == "softhca"


def test_the_emulator_hides_the_kernels_devices():
    output = call(SOFTHCA, "run", "--", program("provider_probe")).stdout
    assert [line.split()[0] for line in output.splitlines()] == ["softhca0"]


def test_without_a_device_real_says_how_to_make_one():
    with changed("rdma link delete rxe0", "rdma link add rxe0 type rxe netdev veth0"):
        assert "rdma link add" in call(*OURS, "true", status=125).stderr
    await_ipv4_gid("rxe0")


def test_devinfo_is_the_same_as_through_the_stock_provider():
    assert call(*OURS, "ibv_devinfo", "-v").stdout == call("ibv_devinfo", "-v").stdout


def test_it_passes_every_pyverbs_test_that_the_stock_provider_passes(tmp_path):
    def passed(*prefix):
        command = (*prefix, *pyverbs_suite.command("rxe0"))
        return pyverbs_suite.passed(call(*command, cwd=tmp_path, status=None, timeout=600))

    pyverbs_suite.unpack(tmp_path)
    stock, ours = passed(*STOCK), passed(*OURS)
    print(f"pyverbs: the stock provider passes {len(stock)} tests, ours {len(ours)}")
    assert len(stock) >= 60
    assert stock - ours == set()


def packets_received(device):
    counters = Path(f"/sys/class/infiniband/{device}/ports/1/hw_counters")
    (counters / "lifespan").write_text("0")
    return int((counters / "rcvd_pkts").read_text())


class TestBetweenTwoDevices:
    @pytest.fixture(scope="class", autouse=True)
    def second_device(self):
        # Both ends of the veth pair are local, so each must accept packets from a local address.
        setup = """
            echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
            ip address add 192.0.2.2/24 dev veth1
            rdma link add rxe1 type rxe netdev veth1
        """
        with changed(setup, "rdma link delete rxe1; ip address del 192.0.2.2/24 dev veth1"):
            await_ipv4_gid("rxe1")
            yield

    @pytest.fixture(autouse=True)
    def packets_cross(self, second_device):
        before = [packets_received(device) for device in ("rxe0", "rxe1")]
        yield
        assert packets_received("rxe0") > before[0]
        assert packets_received("rxe1") > before[1]

    @pytest.mark.parametrize(("server", "client"), MIXED_ENDS)
    @pytest.mark.parametrize(
        "command",
        [
            f"ibv_rc_pingpong -g {IPV4_GID} -c",
            f"ibv_rc_pingpong -g {IPV4_GID} -c -e -N",
            f"ibv_ud_pingpong -g {IPV4_GID} -c",
            pytest.param(f"ibv_uc_pingpong -g {IPV4_GID} -c", marks=slow),
            pytest.param(f"ibv_srq_pingpong -g {IPV4_GID} -c", marks=slow),
            f"ib_write_bw -x {IPV4_GID} -F -s 8192",
            f"ib_read_lat -x {IPV4_GID} -F",
            pytest.param(f"ib_send_bw -x {IPV4_GID} -F -s 8192 -q 4", marks=slow),
            pytest.param(f"ib_send_lat -x {IPV4_GID} -F", marks=slow),
            pytest.param(f"ib_write_lat -x {IPV4_GID} -F", marks=slow),
            pytest.param(f"ib_read_bw -x {IPV4_GID} -F -s 8192", marks=slow),
            pytest.param(f"ib_atomic_lat -x {IPV4_GID} -F", marks=slow),
        ],
    )
    def test_stock_program(self, command, server, client):
        words = (*command.split(), "-n", 200)
        output = meet((*server, *words, "-d", "rxe0"), (*client, *words, "-d", "rxe1"))
        assert re.search(r"^200 iters|^ \d+ +(200|800) ", output, re.M), output

    @pytest.mark.parametrize(("server", "client"), MIXED_ENDS)
    def test_rping(self, server, client):
        both = ("rping", "-a", "192.0.2.1", "-C", 10, "-V", "-v")
        with started(*server, *both, "-s") as first:
            wait_until(
                lambda: "LISTEN" in call("rdma", "resource", "show", "cm_id").stdout, "rping"
            )
            output = call(*client, *both, "-c", "-I", "192.0.2.2").stdout
            finish(first)
        assert output.count("ping data: rdma-ping-") == 10
