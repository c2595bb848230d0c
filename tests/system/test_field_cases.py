# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Device states that have broken real software, on a current kernel and on an old one."""

import shutil

import pytest
from queries import (
    LINK_LOCAL,
    SPEED_CHANGE,
    bond,
    device,
    fabric,
    gids,
    replace,
    roce,
    usual_gids,
)

pytestmark = pytest.mark.parametrize("without", ["", "port-speed,gid-ioctl"], ids=["new", "old"])


def best_gid(lab):
    index = lab.probe("select", 1)["index"]
    assert lab.ports()[0]["best_gid"] == index
    return index


def mbps(lab):
    speed = lab.probe()["ports"][0]["effective"]["speed"] * 100
    assert lab.ports()[0]["effective_mbps"] == speed
    return speed


@pytest.mark.parametrize(
    ("table", "best"),
    [(usual_gids(), 3), (usual_gids(4), 7), ([(0, LINK_LOCAL, 2), (1, "10.0.0.1", 2)], 1)],
    ids=["usual", "container", "v2-only"],
)
def test_gid_tables(without, table, best):
    with fabric(device(roce(gids=gids(*table))), without=without) as lab:
        assert best_gid(lab) == best
        port = lab.ports()[0]
    assert [(gid["index"], gid["type"], gid["netdev"]) for gid in port["gids"]] == [
        (index, f"roce-v{version}", "net0") for index, _, version in table
    ]
    assert port["warnings"] == []


def test_an_address_on_a_vlan(without):
    vlan = [(4, "198.51.100.1", 1, "eth0.100"), (5, "198.51.100.1", 2, "eth0.100")]
    with fabric(device(roce("eth0", gids=gids(*usual_gids(), *vlan))), without=without) as lab:
        assert best_gid(lab) == 3
        assert lab.probe("select", 1, "subnet=198.51.100.0/24")["index"] == 5
        assert lab.probe("select", 1, "netdev=eth0.100")["index"] == 5
        assert lab.probe("select", 1, "subnet=203.0.113.0/24") == {"error": "ENODATA"}


def test_an_address_returns_in_another_slot(without):
    with fabric(device(roce()), without=without) as lab, lab.watch("--json") as watch:
        lab.set("softhca0/1", "gid.3=none", "gid.4=192.0.2.1,roce-v2")
        assert watch.next_json()["event"] == "GID_CHANGE"
        assert best_gid(lab) == 4


def test_width_code_16_is_two_lanes(without):
    with fabric(device({"speed": "HDR", "width": "2X"}), without=without) as lab:
        assert lab.probe()["ports"][0]["active_width"] == 16
        assert (lab.ports()[0]["width"], mbps(lab)) == ("2X", 100000)


def test_xdr_hides_behind_ndr(without):
    with fabric(device({"speed": "XDR"}), without=without) as lab:
        assert lab.probe()["ports"][0]["active_speed"] == 128
        assert (lab.ports()[0]["speed"], mbps(lab)) == ("XDR", 800000)


@pytest.mark.parametrize("code", [3, 512])
def test_an_unknown_speed_code(without, code):
    with fabric(device({"speed_code": code}), without=without) as lab:
        port, answer = lab.ports()[0], lab.probe()["ports"][0]
        assert "4X ?" in lab.info().stdout
    assert (port["speed"], port["width"], port["state"]) == (None, "4X", "ACTIVE")
    assert (port["best_gid"], port["mtu"], answer["lane_speed"]) == (0, 4096, code)
    assert (port["effective_mbps"], port["speed_source"]) == (None, None)
    assert answer["effective"] == {"error": "ENODATA"}


def test_a_bond_loses_its_members(without):
    with fabric(device(bond(200, 200)), without=without) as lab, lab.watch("--json") as watch:
        before = lab.ports()[0]
        assert (before["rate"], mbps(lab)) == ("200 Gb/sec (4X HDR)", 400000)

        lab.set("softhca0/1", "member.bond0m0=down")
        event, after = watch.next_json(), lab.ports()[0]
        assert (event["event"], event["port"]) == ("DEVICE_SPEED_CHANGE", 1)
        assert event["effective_mbps"] == mbps(lab) == 200000
        assert all(after[key] == before[key] for key in ("state", "speed", "width", "rate"))

        lab.set("softhca0/1", "member.bond0m1=down")
        assert (lab.ports()[0]["state"], mbps(lab)) == ("DOWN", 0)


def test_a_member_drops_and_returns_at_once(without):
    with fabric(device(bond(200, 200)), without=without) as lab, lab.library_watch() as watch:
        lab.set("softhca0/1", "member.bond0m0=down")
        lab.set("softhca0/1", "member.bond0m0=up")
        watch.child.stdin.close()
        while isinstance(events := watch.next_json(), dict):
            assert events["speed"] in (2000, 4000)
        assert events == ([] if without else [{"type": SPEED_CHANGE, "port": 0}] * 2)
        assert mbps(lab) == 400000


def test_the_speed_verb_fails_as_unsupported(without):
    with fabric(device(bond(200, 200)), without=without) as lab:
        for error in ("EOPNOTSUPP", "EPROTONOSUPPORT", "ENOTTY", "ENOSYS"):
            lab.fault("softhca0", f"query_port_speed={error}")
            answer = lab.probe()["ports"][0]["effective"]
            assert answer == {"error": None, "speed": 4000, "source": "netdev"}


def test_one_set_up_call_fails(without):
    verbs = ["query_device", "query_port", "alloc_pd", "create_comp_channel", "create_cq"]
    # Without the ioctl a GID comes from sysfs, where no verb can fail.
    verbs += [] if without else ["query_gid"]
    with fabric(device(), without=without) as lab:
        lab.fault("softhca0", "open_device=EACCES")
        assert lab.probe("setup") == {"error": "EACCES"}
        for verb in verbs:
            lab.fault("softhca0", f"{verb}=ENOMEM")
            assert {k: v for k, v in lab.probe("setup").items() if v} == {verb: "ENOMEM"}
        assert not any(lab.probe("setup").values())


@pytest.mark.parametrize("rate", ["0 GB/sec\n", None, "10 Gb/sec (4X SDR)\n"])
def test_a_port_with_no_cable(without, rate):
    with fabric(device({"state": "down"}, {}), device(), without=without) as lab:
        if rate:
            replace(lab.port_file("rate"), rate)
        else:
            lab.port_file("rate").unlink()
        assert mbps(lab) == 0
        assert [(port["state"], port["effective_mbps"]) for port in lab.ports()] == [
            ("DOWN", 0),
            ("ACTIVE", 100000),
            ("ACTIVE", 100000),
        ]
        lab.info("--check", "--min-gbps", 100)


def test_optional_files_are_missing(without):
    with fabric(device(), without=without) as lab:
        folder = lab.sysfs / "class/infiniband/softhca0"
        for name in ("board_id", "hca_type"):
            (folder / name).unlink(missing_ok=True)
        for name in ("counters", "hw_counters"):
            shutil.rmtree(lab.port_file(name))
        found = lab.devices()[0]
    assert (found["board_id"], found["hca_type"]) == (None, None)
    assert (found["ports"][0]["error_counters"], found["ports"][0]["state"]) == (None, "ACTIVE")
