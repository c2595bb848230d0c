# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""libibverbs-ext and the softhca command on the stock provider, with a real bond."""

import json
import os
import select
import subprocess
import time
from pathlib import Path

import pytest
from guest import await_ipv4_gid, changed, shell
from harness import SOFTHCA, call, program, started, wait_until

VETH_SPEED = 100  # in 100 Mb/s
MEMBERS = ("member0", "member1", "member2")


def bond_of(mode):
    setup = f"ip link add bond0 type bond mode {mode} miimon 100\n"
    for member in MEMBERS:
        setup += f"""
            ip link add {member} type veth peer name {member}peer
            ip link set {member} master bond0
            ip link set {member}peer up
        """
    setup += """
        ip address add 198.51.100.1/24 dev bond0
        ip link set bond0 up
        rdma link add rxe_bond type rxe netdev bond0
    """
    links = "; ".join(f"ip link delete {name}" for name in ("bond0", *MEMBERS))
    return changed(setup, f"rdma link delete rxe_bond; {links}")


def set_member(member, state):
    """Pulls or plugs the member's cable, and waits until the bond has noticed."""
    shell(f"ip link set {member}peer {state}")
    status = Path(f"/sys/class/net/{member}/bonding_slave/mii_status")
    wait_until(lambda: status.read_text().strip() == state, f"{member} to be {state}")


@pytest.fixture
def bond(request):
    with bond_of(getattr(request, "param", "balance-xor")):
        for member in MEMBERS:
            set_member(member, "up")
        await_ipv4_gid("rxe_bond")
        yield "rxe_bond"


def probe(device, *arguments):
    return json.loads(call(program("ext_probe"), device, *arguments).stdout)


def speed(device):
    effective = probe(device)["ports"][0]["effective"]
    return effective["speed"], effective["source"]


def next_object(child, timeout=30):
    """A line of JSON, read without buffering so that select() stays truthful."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([child.stdout], [], [], timeout)[0], "no line came"
        byte = os.read(child.stdout.fileno(), 1)
        assert byte, child.communicate()
        line += byte
    return json.loads(line)


def wakeups(pid):
    statuses = (task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/status"))
    lines = (line for status in statuses for line in status.splitlines())
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


def test_answers_agree_with_verbs_and_sysfs():
    answers = probe("rxe0")
    port = answers["ports"][0]
    assert answers["netlink"]["cap_flags"] == answers["cap_flags"]
    assert answers["cap_flags"] & 0xFFFFFFFF == answers["verbs_cap_flags"] != 0
    assert (answers["response_length"], answers["op_cap"]) == (16, 0)
    assert port["netlink"]["error"] == "ENODATA"
    assert port["effective"] == {"error": None, "speed": VETH_SPEED, "source": "netdev"}
    assert answers["speed_past_last_port"]["error"] == "EINVAL"
    assert [gid["index"] for gid in port["gids"]] == [0, 1]
    assert port["best_gid"]["gid"] == "192.0.2.1"
    assert port["best_gid"]["ifindex"] == int(Path("/sys/class/net/veth0/ifindex").read_text())


def test_gid_queries_use_the_ioctl():
    found = probe("rxe0", "gid", 1, 1, 7)
    assert (found["gid"], found["type"], found["opened"]) == ("192.0.2.1", 2, [])
    assert probe("rxe0", "gid", 1, 5, 2)["error"] == "ENODATA"
    assert probe("rxe0", "gid", 1, 1024, 1)["error"] == "EINVAL"


def test_a_bond_loses_a_members_share(bond):
    assert speed(bond) == (3 * VETH_SPEED, "netdev")
    set_member("member1", "down")
    assert speed(bond) == (2 * VETH_SPEED, "netdev")
    info = json.loads(call(SOFTHCA, "info", "--json", bond).stdout)["devices"][0]["ports"][0]
    assert info["effective_mbps"] == 20000
    assert any("member1" in warning for warning in info["warnings"])
    call(SOFTHCA, "info", "--check", bond, status=1)


@pytest.mark.slow
@pytest.mark.parametrize("bond", ["active-backup"], indirect=True)
def test_a_standby_member_adds_nothing(bond):
    assert speed(bond) == (VETH_SPEED, "netdev")
    set_member("member0", "down")
    assert speed(bond) == (VETH_SPEED, "netdev")


@pytest.mark.slow
def test_the_speed_is_seen_through_a_vlan(bond):
    setup = """
        ip link add link bond0 name bond0.7 type vlan id 7
        ip link set bond0.7 up
        ip address add 203.0.113.1/24 dev bond0.7
    """
    with changed(setup, "ip link delete bond0.7"):
        wait_until(lambda: not probe(bond, "select", 1, "netdev=bond0.7")["error"], "its GID")
        assert probe(bond, "select", 1, "subnet=203.0.113.0/24")["gid"] == "203.0.113.1"
        assert speed(bond) == (3 * VETH_SPEED, "netdev")


def test_a_containers_namesake_is_not_the_ports_netdev(bond):
    script = """
        ip link add bond0 up type veth peer name peer
        mount -t sysfs sysfs /sys
        for state in up down; do ip link set peer $state; "$@"; done
    """
    output = call("unshare", "-nm", "sh", "-ec", script, "sh", program("ext_probe"), bond).stdout
    found = [json.loads(line)["ports"][0]["effective"] for line in output.splitlines()]
    # The kernel rounds the bond's 30 Gb/s up to a lane rate and width.
    assert found == [{"error": None, "speed": 400, "source": "link"}] * 2


@pytest.mark.slow
@pytest.mark.parametrize("label", ["net1", "net1:alias"])
def test_a_container_is_given_the_gid_of_its_own_netdev(label):
    setup = f"""
        ip netns add pod
        ip netns exec pod sh -c 'echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6'
        ip -n pod link add veth0 index $(cat /sys/class/net/veth0/ifindex) up type veth peer p
        ip link add link veth0 name net1 netns pod type macvlan
        ip -n pod address add 203.0.113.7/24 dev net1 label {label}
        ip -n pod link set net1 up
    """
    with changed(setup, "ip -n pod link delete net1; ip netns delete pod"):
        inside = ("ip", "netns", "exec", "pod")
        wait_until(lambda: len(probe("rxe0")["ports"][0]["gids"]) > 2, "the macvlan's GID")
        port = json.loads(call(*inside, program("ext_probe"), "rxe0").stdout)["ports"][0]
        info = json.loads(call(*inside, SOFTHCA, "info", "--json", "rxe0").stdout)["devices"][0]
    assert (port["best_gid"]["gid"], port["effective"]["source"]) == ("203.0.113.7", "netdev")
    assert info["ports"][0]["best_gid"] == port["best_gid"]["index"]
    assert info["ports"][0]["netdev"] == "net1"


def test_a_member_that_waits_out_updelay_adds_nothing(bond):
    set_member("member1", "down")
    shell("ip link set bond0 type bond updelay 600000; ip link set member1peer up")
    status = Path("/sys/class/net/member1/bonding_slave/mii_status")
    wait_until(lambda: status.read_text() == "going back\n", "the delay to begin")
    assert speed(bond) == (2 * VETH_SPEED, "netdev")


@pytest.mark.slow
def test_a_netdev_with_no_speed_gives_the_port_none():
    setup = """
        ip link add plain up type bridge
        ip link add plain0 up master plain type dummy
        ip link add plain1 up master plain type dummy
        rdma link add rxe_plain type rxe netdev plain
    """
    links = "; ".join(f"ip link delete {name}" for name in ("plain", "plain0", "plain1"))
    with changed(setup, f"rdma link delete rxe_plain; {links}"):
        folder = Path("/sys/class/infiniband/rxe_plain/ports/1")
        wait_until(lambda: "ACTIVE" in (folder / "state").read_text(), "the port")
        assert (folder / "rate").read_text() == "2.5 Gb/sec (1X SDR)\n"
        assert probe("rxe_plain")["ports"][0]["effective"] == {"error": "ENODATA"}


@pytest.mark.parametrize(
    ("prefix", "warned"),
    [
        ((), False),
        (("setpriv", "--bounding-set=-ipc_lock"), True),
        pytest.param(("unshare", "-r"), True, marks=pytest.mark.slow),
    ],
    ids=["privileged", "ordinary", "user-namespace"],
)
def test_a_memlock_limit_is_named_where_it_applies(prefix, warned):
    check = ("prlimit", "--memlock=65536", *prefix, SOFTHCA, "info", "--check", "rxe0")
    assert ("ulimit -l" in call(*check, status=int(warned)).stdout) == warned


def test_the_speed_watch_needs_no_event_and_no_tight_loop(bond):
    with started(program("ext_probe"), bond, "watch", 1, stdin=subprocess.PIPE) as watch:
        assert next_object(watch) == {"error": None}
        for state, old, new in (("down", 3, 2), ("up", 2, 3)):
            set_member("member0", state)
            change = next_object(watch)
            assert (change["old_speed"], change["speed"]) == (old * VETH_SPEED, new * VETH_SPEED)
        time.sleep(1)
        before = wakeups(watch.pid)
        time.sleep(2)
        assert wakeups(watch.pid) - before <= 20
        watch.stdin.close()
        assert next_object(watch) == [], "the kernel sent an event after all"


def test_softhca_watch_reports_the_change(bond):
    with started(SOFTHCA, "watch", "--json", bond) as watch:
        channel = Path(f"/proc/{watch.pid}/wchan")
        wait_until(lambda: "poll" in channel.read_text(), "softhca watch to be waiting")
        set_member("member2", "down")
        event = next_object(watch)
    assert (event["device"], event["port"]) == (bond, 1)
    assert (event["event"], event["effective_mbps"]) == ("DEVICE_SPEED_CHANGE", 20000)


@pytest.mark.slow
def test_softhca_watch_reports_a_new_device():
    with started(SOFTHCA, "watch", "--json") as watch:
        channel = Path(f"/proc/{watch.pid}/wchan")
        wait_until(lambda: "poll" in channel.read_text(), "softhca watch to be waiting")
        with changed("rdma link add rxe_new type rxe netdev veth1", "rdma link delete rxe_new"):
            events = [next_object(watch), next_object(watch)]
            watch.terminate()
    assert [(event["device"], event["event"]) for event in events] == [
        ("rxe_new", "DEVICE_ADDED"),
        ("rxe_new", "PORT_ACTIVE"),
    ]


@pytest.mark.slow
def test_devinfo_of_rdma_core_65_shows_the_true_speed(bond):
    if not os.environ.get("RDMA_CORE_65"):
        pytest.skip("rdma-core 65 comes from conda-forge, which needs micromamba")
    devinfo = (Path(os.environ["RDMA_CORE_65"], "bin", "ibv_devinfo"), "-v", "-d", bond)
    ours = (Path(os.environ["SOFTHCA_BUILD_65"], "bin", "softhca"), "run", "--real", "--")

    def shown(*prefix):
        lines = call(*prefix, *devinfo).stdout.splitlines()
        return [line.split(":")[1].strip() for line in lines if "effective_speed" in line]

    assert shown() == []
    assert shown(*ours) == ["30.0 Gbps"]
    set_member("member0", "down")
    assert shown(*ours) == ["20.0 Gbps"]
