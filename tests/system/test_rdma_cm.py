# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The rdma_cm interface through stock librdmacm, and the hosts of one fabric."""

import json
import subprocess

import pytest
from clients import CM_PORT, carrying, cm_server
from harness import EXAMPLES, SOURCE, Fabric, finish, program, softhca
from isolated import add_address

FABRIC = SOURCE / "tests" / "rdma_cm" / "fabric.yaml"
NODE1, NODE2 = ("--host", "node1"), ("--host", "node2")
PINGS = ("-p", CM_PORT, "-C", 5, "-S", 1000, "-V")


@pytest.mark.parametrize(
    "topic", ["addresses", "changes", "channels", "commands", "connections", "datagrams"]
)
def test_interface(topic):
    softhca("run", "-f", FABRIC, "--explain", program(f"rdma-cm-{topic}"))


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        (
            "127.0.0.1",
            f"REJECTED (status 8, invalid service ID): nothing listens on 127.0.0.1:{CM_PORT}",
        ),
        (
            "203.0.113.7",
            f"-110, Connection timed out): 203.0.113.7:{CM_PORT} is not this machine's",
        ),
    ],
)
def test_explain_tells_why_a_connection_failed(address, reason):
    result = softhca("run", "--explain", "rping", "-c", "-a", address, *PINGS, status=None)
    assert result.returncode != 0
    assert reason in result.stderr


def race(name, *flags):
    result = softhca("run", "-f", FABRIC, "--explain", *flags, program("rdma-cm-allowances"), name)
    assert f"[       OK ] {name}" in result.stdout
    return result


@pytest.mark.parametrize("name", ["late_listener", "late_poll"])
def test_an_allowance_saves_a_late_program_and_says_so(name):
    # A busy machine may hold the program up for longer than the allowance.
    result = next(run for run in (race(name) for _ in range(10)) if "outcome: won" in run.stdout)
    assert result.stderr.count(f"the allowance for a {name.replace('_', ' ')}") == 1


@pytest.mark.parametrize("name", ["late_listener", "late_poll"])
def test_without_allowances_a_late_program_loses(name):
    result = race(name, "--no-allowances")
    assert "outcome: lost" in result.stdout
    assert "allowance for" not in result.stderr


@pytest.mark.parametrize("name", ["no_listener", "early_poll", "no_poll", "no_poll_and_no_qp"])
def test_an_allowance_that_saves_nothing_is_silent(name):
    assert "allowance for" not in race(name).stderr


def test_devices_are_matched_without_netlink():
    with Fabric("-f", FABRIC, "--without", "netlink") as fabric:
        fabric.run(program("rdma-cm-datagrams"))


@pytest.fixture
def hosts():
    with Fabric("-f", EXAMPLES / "two-hosts.yaml") as fabric:
        yield fabric


def serving(fabric, host):
    return cm_server(fabric, "rping", "-s", "-a", "0.0.0.0", *PINGS, flags=host)


def ping(fabric, host, address, **options):
    return fabric.run("rping", "-c", "-a", address, *PINGS, flags=host, **options)


def test_two_hosts_listen_on_one_port(hosts):
    with serving(hosts, NODE1) as first, serving(hosts, NODE2) as second:
        with carrying(hosts, 5000, "softhca0", "softhca1"):
            ping(hosts, NODE1, "198.51.100.2")
            finish(second)
        with carrying(hosts, 5000, "softhca1", "softhca0"):
            ping(hosts, NODE2, "198.51.100.1")
            finish(first)


def test_loopback_prefers_the_own_host_and_then_finds_another(hosts):
    with serving(hosts, NODE1) as other, serving(hosts, NODE2) as own:
        ping(hosts, NODE2, "127.0.0.1")
        finish(own)
        assert hosts.counter(device="softhca0") == 0
        with carrying(hosts, 5000, "softhca1", "softhca0"):
            ping(hosts, NODE2, "127.0.0.1")
            finish(other)


def test_a_host_answers_only_for_its_own_addresses(hosts):
    with serving(hosts, NODE1):
        assert "REJECTED" in ping(hosts, NODE1, "198.51.100.2", status=None).stderr
    result = hosts.run("rping", "-s", "-a", "198.51.100.2", *PINGS, flags=NODE1, status=None)
    assert "Cannot assign requested address" in result.stderr


@pytest.mark.parametrize(("family", "subnet"), [("-4", "198.51.100.0/24"), ("-6", "fe80::/64")])
def test_the_routing_table_gains_the_hosts_subnet(hosts, family, subnet):
    command = ("ip", "-j", family, "route")
    outside = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    *rest, added = json.loads(hosts.run(*command, flags=NODE2).stdout)
    assert (added["dst"], added["dev"]) == (subnet, "roce1")
    assert [route["dst"] for route in rest] == [route["dst"] for route in outside]


@pytest.mark.parametrize(("own", "other"), [("203.0.113.1", "203.0.113.2"), ("fd77::1", "fd77::2")])
def test_containers_with_networks_of_their_own_connect(default_fabric, own, other):
    def container(address):
        script = f'ip link set lo up && {add_address(address)} && exec "$@"'
        return ("unshare", "--map-root-user", "--net", "--pid", "--fork", "sh", "-c", script, "-")

    if default_fabric.run(*container(own), "true", status=None).returncode != 0:
        pytest.skip("namespaces with such an address are not allowed")
    with cm_server(default_fabric, *container(own), "rping", "-s", "-a", own, *PINGS) as server:
        with carrying(default_fabric, 5000):
            default_fabric.run(*container(other), "rping", "-c", "-a", own, *PINGS)
            finish(server)
