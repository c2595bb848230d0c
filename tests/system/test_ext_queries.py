# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""libibverbs-ext on the emulator, with each interface present and absent."""

import itertools
import socket
import struct

import pytest
from queries import LINK_LOCAL, bond, device, fabric, gids, roce, usual_gids

SPEEDS = {
    "SDR": (1, 2.5),
    "DDR": (2, 5),
    "QDR": (4, 10),
    "FDR10": (8, 10),
    "FDR": (16, 14),
    "EDR": (32, 25),
    "HDR": (64, 50),
    "NDR": (128, 100),
    "XDR": (256, 200),
}
WIDTH_CODES = {1: 1, 2: 16, 4: 2, 8: 4, 12: 8}
GID, TYPE, NETDEV = 1, 2, 4
WITHOUT = ["", "port-speed", "gid-ioctl", "netlink", "ioctl", "calc", "port-speed,netlink,ioctl"]


def lacks_verb(without):
    return bool({"port-speed", "ioctl"} & set(without.split(",")))


@pytest.mark.parametrize("without", ["", "port-speed", "ioctl"])
def test_every_speed_and_width_agrees_in_every_view(without):
    devices = [
        device(*({"speed": name, "width": f"{lanes}X"} for lanes in WIDTH_CODES), name=name)
        for name in SPEEDS
    ]
    with fabric(*devices, without=without) as lab:
        reported = {found["name"]: found["ports"] for found in lab.devices()}
        for name, (code, lane_gbps) in SPEEDS.items():
            probed = lab.probe(device=name)["ports"]
            for number, (lanes, width_code) in enumerate(WIDTH_CODES.items(), 1):
                verbs, info = probed[number - 1], reported[name][number - 1]
                gbps = lane_gbps * lanes
                rate = f"{gbps:g} Gb/sec ({lanes}X {name})"
                source = "link" if without else "verb"
                assert lab.port_file("rate", name, number).read_text() == rate + "\n"
                assert verbs["active_speed"] == min(code, 128)
                assert (verbs["lane_speed"], verbs["active_width"]) == (code, width_code)
                assert verbs["effective"] == {"error": None, "speed": gbps * 10, "source": source}
                assert (info["speed"], info["width"], info["rate"]) == (name, f"{lanes}X", rate)
                assert (info["effective_mbps"], info["speed_source"]) == (gbps * 1000, source)
                assert ("EXT_SPEEDS" in info["cap_flag_names"]) == (code >= 16)


@pytest.mark.parametrize(
    ("without", "provider"),
    [
        *itertools.product(WITHOUT, [()]),
        *itertools.product(["", "netlink"], [("--provider", "rxe")]),
    ],
)
def test_answers_stay_the_same_whatever_is_missing(without, provider):
    with fabric(device(bond(100, 100, 100), {"speed": "FDR"}), without=without) as lab:
        answers = lab.probe(flags=provider)
        info = lab.devices(flags=provider)[0]
    bonded, plain = answers["ports"]
    sources = ["netdev", "link"] if lacks_verb(without) else ["verb", "verb"]
    assert [port["effective"] for port in answers["ports"]] == [
        {"error": None, "speed": speed, "source": source}
        for speed, source in zip([3000, 560], sources)
    ]
    assert [port["effective_mbps"] for port in info["ports"]] == [300000, 56000]
    assert answers["speed_past_last_port"]["error"] == "EINVAL"
    assert [(g["index"], g["gid"], g["type"]) for g in bonded["gids"]] == usual_gids()
    assert [(g["index"], g["type"], g["ifindex"]) for g in plain["gids"]] == [(0, 0, 0)]
    assert [port["best_gid"]["index"] for port in answers["ports"]] == [3, 0]
    assert [port["best_gid"] for port in info["ports"]] == [3, 0]

    has_calc = without != "calc" and not provider
    assert (answers["response_length"], answers["op_cap"]) == ((32, 254) if has_calc else (16, 0))
    assert bool(info["calc"]) == has_calc
    assert answers["netlink"]["error"] == ("EPROTONOSUPPORT" if "netlink" in without else None)


@pytest.mark.parametrize("without", ["", "port-speed"])
def test_ethernet_speeds_that_are_no_product_of_lanes(without):
    cases = [
        (roce("net1", gbps=1), 10),
        (roce("net2", gbps=800), 8000),
        (bond(25, 10, netdev="bond1", bond_mode="balance-xor"), 350),
        (bond(100, 100, 100, netdev="bond2", down=[1]), 2000),
        (bond(100, 25, netdev="bond3", bond_mode="active-backup"), 1000),
        (bond(100, 25, netdev="bond4", bond_mode="active-backup", down=[0]), 250),
        (bond(40, 40, netdev="bond5", gids=gids((6, "192.0.2.1", 2, "bond5.7"))), 800),
        (bond(100, 100, netdev="bond6", max_gbps=150), 2000 if without else 1500),
    ]
    with fabric(device(*(port for port, _ in cases)), without=without) as lab:
        speeds = [port["effective"]["speed"] for port in lab.probe()["ports"]]
    assert speeds == [speed for _, speed in cases]


def test_capability_masks_are_equal_over_netlink_verbs_and_sysfs():
    ports = [{"speed": "QDR"}, {"speed": "HDR", "width": "2X"}, {"cap_flags": 0x2514868}, roce()]
    with fabric(device(), device(*ports, cap_flags=0x1400223C76)) as lab:
        answers = lab.probe(device="softhca1")
        info = lab.devices("softhca1")[0]
        sysfs = [int(lab.port_file("cap_mask", "softhca1", n).read_text(), 16) for n in (1, 2, 3)]
    assert answers["netlink"]["cap_flags"] == answers["cap_flags"] == 0x1400223C76
    assert answers["verbs_cap_flags"] == 0x223C76
    assert info["cap_flags"] == "0x1400223c76"
    assert {"BAD_PKEY_CNTR", "RAW_SCATTER_FCS"} < set(info["cap_flag_names"])
    assert len(info["cap_flag_names"]) == bin(0x1400223C76).count("1")
    for port, shown, mask in zip(answers["ports"], info["ports"], sysfs):
        assert port["netlink"] == {"error": None, "cap_flags": port["cap_flags"]}
        assert port["cap_flags"] == int(shown["cap_flags2"], 16) << 32 | mask
        assert int(shown["cap_flags"], 16) == mask
    assert sysfs[2] == 0x2514868
    assert {"LINK_WIDTH_2X", "LINK_SPEED_HDR"} <= set(info["ports"][1]["cap_flag2_names"])
    assert answers["ports"][3]["netlink"]["error"] == "ENODATA"
    assert answers["netlink_past_last_port"]["error"] == "EINVAL"


def files_needed(mask, is_v2, has_netdev):
    files = {
        name for bit, name in [(GID, "gids"), (TYPE, "types"), (NETDEV, "ndevs")] if mask & bit
    }
    surely_in_use = (mask & TYPE and is_v2) or (mask & NETDEV and has_netdev)
    return sorted(files if surely_in_use else files | {"gids"})


@pytest.mark.parametrize("without", ["", "gid-ioctl"])
def test_a_gid_mask_opens_only_the_files_that_it_needs(without):
    table = [(0, LINK_LOCAL, 1, "none"), (1, LINK_LOCAL, 2, "none"), *usual_gids()[2:]]
    with fabric(device(roce(gids=gids(*table), gid_tbl_len=8)), without=without) as lab:
        ifindex = int((lab.sysfs / "class/net/net0/ifindex").read_text())
        for mask in range(1, 8):
            for index, address, version, *no_netdev in table:
                answer = lab.probe("gid", 1, index, mask)
                opened = sorted(path.split("/")[-2] for path in answer["opened"])
                assert opened == (
                    files_needed(mask, version == 2, not no_netdev) if without else []
                )
                assert (answer["port"], answer["index"]) == (1, index)
                assert not mask & GID or answer["gid"] == address
                assert not mask & TYPE or answer["type"] == version
                assert not mask & NETDEV or answer["ifindex"] == (0 if no_netdev else ifindex)
            assert lab.probe("gid", 1, 7, mask)["error"] == "ENODATA"
            assert lab.probe("gid", 1, 8, mask)["error"] == "EINVAL"
        for port, mask in [(1, 0), (1, 8), (0, GID), (2, GID)]:
            assert lab.probe("gid", port, 0, mask)["error"] == "EINVAL"


@pytest.mark.parametrize("without", ["", "gid-ioctl"])
def test_select_gid_by_family_and_type(without):
    table = gids(*usual_gids(), (9, "2001:db8::1", 2), (31, "198.51.100.1", 2, "none"))
    with fabric(device(roce(gids=table)), without=without) as lab:
        assert lab.probe("select", 1, f"family={socket.AF_INET6:d}")["index"] == 9
        assert lab.probe("select", 1, "types=2")["index"] == 2
        assert lab.probe("select", 1, "subnet=198.51.100.0/24")["index"] == 31
        assert lab.probe("select", 2)["error"] == "EINVAL"


@pytest.mark.parametrize("has_calc", [True, False])
def test_query_device_fills_whole_members_within_the_size(has_calc):
    calc = {"matrix": False, "max_vector_count": 8, "max_chunk_size": 4096, "ops": ["add", "xor"]}
    with fabric(device(calc=has_calc and calc, cap_flags=0x1223C76)) as lab:
        answers = lab.probe("device", *range(65))
    assert len(answers) == 65
    for size, answer in enumerate(answers):
        written = bytes.fromhex(answer["bytes"])
        if size < 4:
            assert (answer["error"], written) == ("EINVAL", b"\xff" * 64)
            continue
        length = max(end for end in [4, 8, 16, 32 if has_calc else 0] if end <= size)
        whole = struct.pack("IIQIIII", length, 0, 0x1223C76, 0, 8, 4096, 0x22)
        assert written == whole[:length].ljust(size, b"\0").ljust(64, b"\xff")
