# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""infiniband-diags against the fabric's own agents and its built-in subnet manager.

On the fat tree, nodeN has LID N, the leaves 5 and 6, and the spines 7 and 8.
"""

import json
import os
import re
import shutil
import tempfile
from ipaddress import ip_address
from pathlib import Path

import pytest
from harness import (
    SOFTHCA,
    SOURCE,
    Fabric,
    copy_product,
    finish,
    program,
    softhca,
    started,
    wait_until,
)
from mixed_fabric import tool
from network import FAT_TREE, diag, dotted, on, port_file, started_pair, switches_between, transfer

NOBODY = 65534


@pytest.fixture
def tree():
    with Fabric("-f", FAT_TREE) as fabric:
        yield fabric


def test_the_kernels_rules():
    file = SOURCE / "tests" / "umad" / "fabric.yaml"
    softhca("run", "-f", file, program("umad_rules"), env=os.environ | {"SOFTHCA": str(SOFTHCA)})


def test_each_host_numbers_its_nodes_from_zero(tree):
    script = "cd /sys/class/infiniband_mad; echo * /dev/infiniband/[iu][sm]*; cat issm0/[ip]*"
    assert tree.run("sh", "-c", script, flags=on("node3")).stdout.split() == [
        *("abi_version", "issm0", "umad0", "/dev/infiniband/issm0", "/dev/infiniband/umad0"),
        *("mlx5_0", "1"),
    ]
    assert "LID start 0x3 " in diag(tree, "ibaddr", host="node3")
    assert "LID start 0x4 " in tree.run(tool("ibaddr"), "-C", "node4:mlx5_0").stdout


# What each prints on the default fabric, and on the fat tree from node1.
ANSWERS = {
    "ibnetdiscover": (r'"switch0" lid 2 4xEDR', r'\[8\]\t"S-\w+"\[2\]\t+# "spine1" lid 8 4xHDR'),
    "iblinkinfo": (r"1\[  \] ==\( 4X +25.78125 Gbps Active", r"5 +3\[  \] ==\( +Down/ Polling"),
    "ibhosts": (r'\ACa.* ports 1 "softhca"\n\Z', r'\A(Ca.*"node\d mlx5_0"\n){4}\Z'),
    "ibswitches": (r'\ASwitch.* ports 1 "switch0".*\n\Z', r"\A(Switch.* lid [5-8] .*\n){4}\Z"),
    "smpquery nodeinfo 2": (r"NodeType:\.+Switch", r"PortGuid:\.+0x02005efffe000002"),
    "smpquery -D nodedesc 0,1": (r"\.switch0$", r"\.leaf0$"),
    "smpquery portinfo 1": (r"ExtActive:\.+25.78125 Gbps", r"ExtActive:\.+53.125 Gbps"),
    "smpquery pkeys 1": ("0: 0xffff 0x0000", "16 pkeys capacity"),
    "perfquery": (r"Lid 1 port 1 (.|\n)*PortXmitData:\.+0$",) * 2,
    "ibqueryerrors": ("2 nodes checked, 0 bad", "8 nodes checked, 0 bad"),
    "saquery": (r"\A(NodeRecord dump:\n(\t.*\n)+){2}\Z", r"\A(NodeRecord dump:\n(\t.*\n)+){8}\Z"),
    "saquery -p": (r"\A(PathRecord dump:\n(\t.*\n)+){4}\Z", r"\A(PathR.*\n(\t.*\n)+){64}\Z"),
    "saquery -s": (r"\AIsSM ports\nPortInfoRecord dump:\n.*\.1\n(\t.*\n)+\nIsSMdis",) * 2,
    "saquery LR 2/1": (r"ToPort\.+1\n.*ToLID\.+1$", r"ToPort\.+2\n.*ToLID\.+5$"),
    "sminfo": ("sm lid 1 sm guid 0x2005efffe000001, .* SMINFO_MASTER",) * 2,
    "ibaddr -G 0x2005efffd000001": ("LID start 0x2 end 0x2", "LID start 0x5 end 0x5"),
    "ibportstate -D 0,1 1 query": (r"Peer PortInfo:(.|\n)*LinkState:\.+Active",) * 2,
    "ibtracert 2 1": (r'From switch.*\n.*ca port.*"softhca"', r'"leaf0"\n.*"node1 mlx5_0"\nTo'),
    "ibroute -D 0,1": ("^0x0001 001 .*\n0x0002 000 .*\n2 valid", "^0x0007 007 .*\n0x0008 008 "),
    "ibping -S & until ibping -f -c 1 -t 200 1 | grep ' 1 received'; do :; done; kill $!": (
        ("^1 packets transmitted, 1 received",) * 2
    ),
}


@pytest.mark.parametrize("which", [0, 1], ids=["default", "fat tree"])
def test_the_diagnostics_answer_an_ordinary_user(which):
    user = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    script = "PATH=$PATH:/usr/sbin:/sbin; " + "; echo ===; ".join(ANSWERS)
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        flags = ("-f", shutil.copy(FAT_TREE, name), "--host", "node1") if which else ()
        command = (copy_product(Path(name)), "run", "--explain", *flags, "sh", "-ec", script)
        with started(*command, cwd=name, **user) as child:
            result = finish(child)
    assert not result.stderr
    for (line, patterns), text in zip(ANSWERS.items(), result.stdout.split("===\n"), strict=True):
        assert re.search(patterns[which], text, re.MULTILINE), f"{line}\n{text}"


def test_ibping_is_answered_by_another_process(tree):
    ping = "ibping -c 1 -t 200 4"
    with tree.start(tool("ibping"), "-S", flags=on("node4")):
        wait_until(lambda: "Pong from" in diag(tree, ping), "the server")
        tree.set("leaf1/2", "state=down")
        said = tree.run(tool("ibping"), *ping.split()[1:-2], 1, 4, flags=on("node1"))
    assert "100% packet loss" in said.stdout
    assert "is lost: the link from leaf1/2 to node4:mlx5_0/1 is down" in said.stderr


def test_a_path_has_the_rate_of_its_slowest_link(tree):
    def rate(destination):
        return dotted(diag(tree, f"saquery --src-to-dst 1:{destination}")).get("rate")

    assert (rate(2), rate(3)) == ("0x91", "0x91")  # 200 Gb/s
    for port in ("leaf1/7", "leaf1/8"):
        tree.set(port, "speed=FDR")
    tree.set("node2:mlx5_0", "width=2X")
    assert (rate(2), rate(3)) == ("0x90", "0x8C")  # 100 and 56
    assert "Could be 53.125 Gbps" in diag(tree, "iblinkinfo")
    tree.set("node2:mlx5_0", "pkey.0=0x8005")
    tree.set("leaf1", "present=false")
    assert (rate(2), rate(3)) == (None, None)


def test_switch_ports_count_what_crosses_them(tree):
    def count(lid, port, name="PortXmitData"):
        return int(dotted(diag(tree, f"perfquery -x {lid} {port}"))[name])

    assert switches_between(tree, 1, 3) == ["leaf0", "spine0", "leaf1"]
    transfer(tree)
    sent = int(port_file(tree, "node1", "counters/port_xmit_data"))
    assert 50 * 4096 // 4 < sent == count(1, 1)
    assert [count(5, 7), count(7, 2), count(6, 1), count(6, 7, "PortRcvData")] == [sent] * 4
    assert [count(5, 8), count(5, 1), count(6, 2), count(8, 255)] == [0] * 4
    tree.set("spine0/2", "state=down")
    assert switches_between(tree, 1, 3) == ["leaf0", "spine1", "leaf1"]
    transfer(tree, command=("ib_read_bw", "-F", "-n", 50, "-s", 4096))
    assert [count(5, 7), count(6, 7), count(6, 8), count(5, 1)] == [sent, 0, sent, sent]
    assert "LinkDownedCounter == 1" in diag(tree, "ibqueryerrors", status=1)
    diag(tree, "perfquery -R -a 5")
    diag(tree, "perfquery -R 1 1")
    assert count(5, 255) == 0 < count(6, 255)
    assert port_file(tree, "node1", "counters/port_xmit_data") == "0"


def test_a_group_is_joined_by_mad_and_counted_once_on_each_link(tree):
    command = ("ib_send_bw", "-F", "-c", "UD", "-g", "-n", 20, "-s", 64)
    transfer(tree, command=command)
    for lid, port in ((5, 7), (6, 1)):
        assert dotted(diag(tree, f"perfquery -x {lid} {port}"))["PortMulticastXmitPkts"] == "20"
    assert not diag(tree, "saquery -g")
    mckey = ("stdbuf", "-oL", "mckey", "-m", "239.1.2.3")
    with tree.start(*mckey, flags=on("node3")) as receiver:
        assert any("joined" in line for line in receiver.stdout)
        assert dotted(diag(tree, "saquery -g"))["MGID"] == "ff12:4001:ffff::f01:203"


@pytest.mark.parametrize(
    ("place", "loss", "back"),
    [("leaf1/1", "state=down", "state=active"), ("node3:mlx5_0", "present=false", "present=true")],
)
def test_a_port_that_is_lost_leaves_its_groups(tree, place, loss, back):
    def members():
        return re.findall(r"PortGid\.+(.*)", diag(tree, "saquery MCMR"))

    # It is killed, so it never sends the MAD that leaves.
    with started_pair(tree, ("ib_send_bw", "-F", "-c", "UD", "-g", "-D", 100), ("node3", "node1")):
        wait_until(lambda: len(members()) == 2, "both ports to join")
    assert len(members()) == 2
    tree.set(place, loss)
    tree.set(place, back)
    assert members() == [str(ip_address(port_file(tree, "node1", "gids/0")))]


def test_ibportstate_changes_the_link(tree):
    def shown():
        return [port_file(tree, "node2", name) for name in ("state", "phys_state", "rate")]

    diag(tree, "ibportstate 5 2 disable")
    assert shown()[:2] == ["1: DOWN", "2: Polling"]
    assert dotted(diag(tree, "smpquery portinfo 5 2"))["PhysLinkState"] == "Disabled"
    diag(tree, "ibportstate 5 2 enable")
    diag(tree, "ibportstate 5 2 espeed 3 width 1")
    assert shown() == ["4: ACTIVE", "5: LinkUp", "25 Gb/sec (1X EDR)"]
    diag(tree, "ibportstate 5 2 espeed 31 width 255")
    diag(tree, "ibportstate -D 0 1 disable", host="node2")
    assert shown() == ["1: DOWN", "3: Disabled", "200 Gb/sec (4X HDR)"]
    enable = "ibportstate -C mlx5_0 -P 1 -D 0 1 enable"
    # The libibumad of rdma-core 56 opens no port that is down, on any device.
    if (
        "get_smi_gsi_pair"
        in tree.run(
            "sh", "-c", f"/usr/sbin/{enable} 2>&1", status=None, flags=("--host", "node2")
        ).stdout
    ):
        tree.set("node2:mlx5_0", "state=active")
    assert shown()[0] == "4: ACTIVE"
    diag(tree, "ibportstate 2 1 reset")
    diag(tree, "ibportstate 2 1 lid 3", status=255)
    diag(tree, "ibportstate 2 1 lid 20")
    assert shown()[0] == "4: ACTIVE" and port_file(tree, "node2", "lid") == "0x14"
    assert port_file(tree, "node2", "counters/link_downed") == "3"


def test_a_port_is_found_by_any_of_its_lids_and_after_a_move(tmp_path):
    (tmp_path / "fabric.yaml").write_text("devices: [{ports: [{lid: 8, lmc: 2}]}]")
    with Fabric("-f", tmp_path / "fabric.yaml") as fabric:
        assert dotted(diag(fabric, "saquery NR 11", host=None))["lid"] == "8"
        assert not diag(fabric, "saquery NR 12", host=None)
        assert "lids [0x0-0xb] " in diag(fabric, "ibroute 1", host=None)
        diag(fabric, "ibportstate 1 0 lid 30", host=None)
        assert "lids [0x0-0x1e] " in diag(fabric, "ibroute 30", host=None)
        fabric.set("softhca0", "lid=40")
        assert "lid 40-43 " in diag(fabric, "ibtracert 30 41", host=None)


def test_ports_that_name_no_switch_are_as_on_one_however_many(tmp_path):
    devices = [{"host": f"node{n}", "ports": [{"gid_tbl_len": 1}] * 7} for n in range(1, 301)]
    (tmp_path / "fabric.json").write_text(json.dumps({"devices": devices}))
    with Fabric("-f", tmp_path / "fabric.json", "--host", "node1") as fabric:
        for port in ("softhca0/1", "softhca299/7"):
            fabric.set(port, "speed=NDR")
        assert dotted(diag(fabric, "saquery --src-to-dst 1:2100"))["rate"] == "0x95"  # 400 Gb/s
        assert diag(fabric, "saquery -p --dlid 9").count("PathRecord") == 2100 + 10
        # None would match, but there are too many pairs to try.
        said = fabric.run(tool("saquery"), "-p", "--pkey", 9, flags=on("node1"), status=None)
        assert "SA_ERR_NO_RESOURCES" in said.stderr


def test_a_switch_makes_way_for_a_lid_that_is_set():
    with Fabric() as fabric:
        fabric.set("softhca0", "lid=2")
        assert " lid 1 " in fabric.run(tool("ibswitches")).stdout
