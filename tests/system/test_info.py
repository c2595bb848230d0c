# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""softhca info, on emulated fabrics and on saved sysfs trees."""

import json
import os
import pty
import re
import tarfile

import pytest
from harness import EXAMPLES, SOFTHCA, shared, softhca
from queries import LINK_LOCAL, bond, device, fabric, gids, roce

GEN3_X16 = {"speed": 8, "width": 16, "max_speed": 8, "max_width": 16}


def info_of_tree(root, *arguments, **options):
    return softhca("info", *arguments, env=os.environ | {"SYSFS_PATH": str(root)}, **options)


def devices_of_tree(root):
    return json.loads(info_of_tree(root, "--json").stdout)["devices"]


def write_tree(root, files):
    for name, text in files.items():
        path = root / "class/infiniband" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(text) + b"\n")


def test_the_default_fabric():
    found = json.loads(softhca("run", SOFTHCA, "info", "--json", "--check").stdout)["devices"][0]
    port = found["ports"][0]
    assert (found["name"], found["open_error"]) == ("softhca0", None)
    assert found["calc"] | {"matrix": True} == {
        "matrix": True,
        "max_vector_count": 16,
        "max_chunk_size": 1048576,
        "op_cap": 254,
        "ops": ["add", "max", "and", "or", "xor", "min", "swap_endianness"],
    }
    expected = {
        "port": 1,
        "state": "ACTIVE",
        "phys_state": "LinkUp",
        "link_layer": "InfiniBand",
        "rate": "100 Gb/sec (4X EDR)",
        "effective_mbps": 100000,
        "mtu": 4096,
        "best_gid": 0,
        "members": None,
        "warnings": [],
    }
    assert {key: port[key] for key in expected} == expected
    assert port["gids"][0]["gid"].startswith("fe80:0000:0000:0000:")
    assert (port["gids"][0]["type"], port["gids"][0]["netdev"]) == ("ib", None)
    assert port["error_counters"]["symbol_error"] == 0


def test_the_table_shows_members_pcie_and_errors():
    port = bond(100, 100, 25, down=[1], mtu=1024, counters={"symbol_error": 7})
    with fabric(device(port, pcie=GEN3_X16, fw_ver="1.2.3"), device(calc=False)) as lab:
        table, full, found = lab.info().stdout, lab.info("softhca0").stdout, lab.devices()[0]
    assert re.split(r"  +", table.splitlines()[1]) == [
        *("softhca0/1", "ACTIVE", "LinkUp", "Ethernet", "125 Gb/s", "bond0", "1024"),
        *("8 GT/s x16", "192.0.2.1 (GID 3)"),
    ]
    assert "(802.3ad) has bond0m0 at 100 Gb/s, bond0m1 down, bond0m2 at 25 Gb/s\n" in table
    assert "softhca0/1: error counters: symbol_error 7\n" in table
    assert "softhca0: CALC on up to 16 vectors of 1 MiB: add max" in table
    assert "softhca1: CALC" not in table
    assert "firmware 1.2.3" in full
    assert "GID 3 is 192.0.2.1, roce-v2, on bond0 (best)" in full
    assert "softhca1" not in full
    assert found["pcie"] == {"speed_gts": 8, "width": 16, "max_speed_gts": 8, "max_width": 16}
    assert found["ports"][0]["members"][:2] == [
        {"name": "bond0m0", "state": "up", "mbps": 100000, "active": True},
        {"name": "bond0m1", "state": "down", "mbps": None, "active": False},
    ]


@pytest.mark.parametrize(
    ("sick", "warning"),
    [
        (device(bond(100, 100, down=[1])), "member bond0m1 of bond0 is down"),
        (device({"width": "1X"}), "25 Gb/s, slower than its sibling softhca1/1 at 100 Gb/s"),
        (
            device(pcie={"speed": 16, "width": 8, "max_speed": 16, "max_width": 16}),
            "16 GT/s x8, below its maximum of 16 GT/s x16",
        ),
        (device(pcie=GEN3_X16 | {"max_speed": 32}), "8 GT/s x16, below its maximum of 32 GT/s x16"),
        (device(bond(100, 100), pcie=GEN3_X16), "at most 126 Gb/s, slower than the port's 200"),
        (device({"state": "init"}), "stuck in INIT"),
        (
            device(roce(gids=gids((0, LINK_LOCAL, 2), (1, "169.254.0.1", 2)))),
            "only link-local GIDs",
        ),
        (device(roce(gids=[])), "has no GID"),
    ],
)
def test_each_warning_fails_the_check_of_its_port_alone(sick, warning):
    with fabric(sick, device()) as lab:
        (found,), healthy = (port["warnings"] for port in lab.ports())
        assert warning in found
        assert healthy == []
        assert f"\nwarning: softhca0/1: {found}\n" in lab.info().stdout
        lab.info("--check", status=1)
        lab.info("--check", "--json", "softhca0/1", status=1)
        lab.info("--check", "softhca1")


def test_differences_that_are_meant_give_no_warning():
    devices = [
        device({"speed": "NDR"}, {"state": "down"}),
        device({"speed": "HDR"}, vendor_part_id=4123),
        device(roce(gbps=25)),
        device(bond(100, 100, bond_mode="active-backup")),
    ]
    with fabric(*devices) as lab:
        assert "bond0m1 at 100 Gb/s on standby" in lab.info("--check").stdout


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_examples_are_healthy(example):
    assert "ACTIVE" in softhca("run", "-f", example, SOFTHCA, "info", "--check").stdout


def test_min_gbps():
    with fabric(device({"speed": "SDR", "width": "1X"})) as lab:
        lab.info("--check", "--min-gbps", "2.5")
        assert "the required 2.6 Gb/s" in lab.info("--min-gbps=2.6", status=1).stdout
        for bad in ("fast", "-1", "", "1e2"):
            assert "--min-gbps must be" in lab.info("--min-gbps", bad, status=2).stderr
    with fabric(device({"speed_code": 512}), without="port-speed") as lab:
        assert "speed is unknown" in lab.info("--min-gbps", 1, status=1).stdout


def test_a_device_that_cannot_be_opened_is_described_from_sysfs_and_netlink():
    with fabric(device(bond(100, 100), {"speed": "XDR"})) as lab:
        opened = lab.devices()[0]
        lab.fault("softhca0", "open_device=EACCES", "--count", 2)
        closed = lab.devices()[0]
        assert "softhca0: cannot be opened: Permission denied" in lab.info().stdout
    assert (closed["cap_flags"], closed["calc"]) == (opened["cap_flags"], None)
    for ours, theirs in zip(closed["ports"], opened["ports"]):
        assert ours["mtu"] is None
        for key in ("state", "speed", "width", "effective_mbps", "gids", "best_gid", "members"):
            assert ours[key] == theirs[key]


def test_no_devices(tmp_path):
    assert devices_of_tree(tmp_path) == []
    assert "no RDMA devices" in info_of_tree(tmp_path).stdout
    info_of_tree(tmp_path, "--check", status=1)


def test_a_messy_tree(tmp_path):
    files = {
        "dev10/ports/0/state": "4: ACTIVE",
        "dev10/ports/0/link_layer": "Vendor's own",
        "dev10/ports/0/rate": "invalid",
        "dev10/ports/0/counters/symbol_error": "N/A (no PMA)",
        "dev10/ports/0/counters/link_downed/unreadable": "",
        "dev10/device/current_link_speed": "Unknown",
        "dev10/device/current_link_width": "255",
        "dev2/ports/1/state": "1: DOWN",
        "dev2/ports/1/rate": "10 Gb/sec (4X SDR)",
        "dev2/ports/1/counters/symbol_error": "N/A (no PMA)",
        "dev2/ports/1/counters/link_downed": "3",
        "dev3/node_guid": "",
        "stray": "",
    }
    write_tree(tmp_path, files)
    (tmp_path / "class/infiniband/dangling").symlink_to("nowhere")
    down, portless, odd = devices_of_tree(tmp_path)
    assert down["ports"][0]["effective_mbps"] == 0
    assert down["ports"][0]["error_counters"] == {"link_downed": 3}
    assert (portless["name"], portless["node_guid"], portless["ports"]) == ("dev3", None, [])
    (port,) = odd["ports"]
    assert (port["port"], port["state"], port["link_layer"]) == (0, "ACTIVE", "Vendor's own")
    assert port["effective_mbps"] is port["error_counters"] is odd["pcie"] is None
    assert "dev10/0" in info_of_tree(tmp_path, "--check", "dev10/0").stdout


def test_device_text_stays_text(tmp_path):
    evil = '"\\é\x1b[2J\x7f\u009b\udcff\r%n'
    names = ["board_id", "fw_ver", "ports/1/link_layer", "ports/1/rate"]
    write_tree(tmp_path, {f"{evil}/{name}": evil for name in names})
    shown = '"\\é\\x1b[2J\\x7f\\xc2\\x9b\\xff\\x0d%n'
    (found,) = devices_of_tree(tmp_path)
    assert found["name"] == found["board_id"] == found["ports"][0]["rate"] == shown
    text = info_of_tree(tmp_path, evil).stdout
    assert f"{shown}: board {shown}\n" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("settings", "arguments", "coloured"),
    [
        ({}, [], True),
        ({}, ["--json"], False),
        ({"NO_COLOR": "1"}, [], False),
        ({"TERM": "dumb"}, [], False),
    ],
)
def test_colour_only_on_a_terminal(tmp_path, settings, arguments, coloured):
    write_tree(tmp_path, {"dev0/ports/1/state": "4: ACTIVE"})
    env = os.environ | {"SYSFS_PATH": str(tmp_path), "TERM": "xterm", "NO_COLOR": ""} | settings
    assert "\x1b" not in softhca("info", *arguments, env=env).stdout
    ours, theirs = pty.openpty()
    softhca("info", *arguments, env=env, stdout=theirs)
    output = b""
    while b"ACTIVE" not in output:
        output += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[32mACTIVE" in output) == (b"\x1b" in output) == coloured


@pytest.mark.parametrize(
    ("capture", "gbps", "gid_count"),
    [
        ("hwloc-mlx4-fdr", [56], 1),
        ("hwloc-qib-qdr", [40], 1),
        ("gpud-h100-bond", [400] * 8 + [200], 0),
        ("procfs-mixed", [100, 40, 40, 25], 0),
        ("node-exporter-iwarp", [10, 40, 40], 0),
    ],
)
def test_trees_saved_from_real_hosts(tmp_path, capture, gbps, gid_count):
    with tarfile.open(shared(f"captures/{capture}.tar.gz")) as archive:
        archive.extractall(tmp_path)
    ports = [port for found in devices_of_tree(tmp_path / "sys") for port in found["ports"]]
    assert [port["effective_mbps"] / 1000 for port in ports] == gbps
    assert {(port["state"], len(port["gids"])) for port in ports} == {("ACTIVE", gid_count)}


@pytest.mark.parametrize("command", ["info", "watch"])
def test_help_has_examples(command):
    assert f"Examples:\n  softhca {command} " in softhca(command, "--help").stdout
