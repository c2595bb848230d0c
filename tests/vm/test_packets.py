# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""--pcap against a capture of the kernel's Soft-RoCE, for the same program."""

import shutil
import signal
import struct
from pathlib import Path

import wire
from guest import IPV4_GID, await_ipv4_gid, changed
from harness import SOFTHCA, call, finish, program, started, wait_until

# Soft-RoCE loops a packet back unless it is routed out, and both addresses are the guest's own.
SECOND_DEVICE = """
    ip address add 192.0.2.2/24 dev veth1
    ip rule add pref 100 lookup local
    ip rule add pref 10 iif lo to 192.0.2.0/24 lookup main
    ip rule del pref 0
    echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
    rdma link add rxe1 type rxe netdev veth1
"""
UNDO = """
    rdma link del rxe1
    echo 0 >/proc/sys/net/ipv4/conf/all/accept_local
    ip rule add pref 0 lookup local
    ip rule del pref 10
    ip rule del pref 100
    ip address del 192.0.2.2/24 dev veth1
"""


def capture_kernel(path):
    dump = ("tcpdump", "-Z", "root", "-i", "veth1", "-B", 32768, "-U", "-w", path, "udp port 4791")
    with changed(SECOND_DEVICE, UNDO), started(*dump) as tcpdump:
        await_ipv4_gid("rxe1")
        assert any("listening" in line for line in tcpdump.stderr)
        call(program("operations"), IPV4_GID)
        wait_until(lambda: ends_with_retries(path), "the last retransmission")
        tcpdump.send_signal(signal.SIGINT)
        assert "\n0 packets dropped" in finish(tcpdump).stderr


def steps(path):
    """Each packet's opcode, SE bit and pad count, length, PSN, and AETH syndrome if it is a NAK."""
    packets = [transport for _, _, transport in wire.frames(path)]
    return [
        (p[0], p[1] & 0xB0, len(p), p[9:12].hex(), p[12] if p[0] == wire.ACKNOWLEDGE else None)
        for p in packets
        if p[0] != wire.ACKNOWLEDGE or p[12] >> 5
    ]


def ends_with_retries(path):
    try:
        *_, first, second, third = steps(path)
    except (LookupError, ValueError, struct.error):  # tcpdump is still writing
        return False
    return first == second == third


def acknowledged(path):
    """The PSNs of the ACKs."""
    packets = (transport for _, _, transport in wire.frames(path))
    return {p[9:12] for p in packets if p[0] == wire.ACKNOWLEDGE and not p[12] >> 5}


def test_packets_agree_with_the_kernels(tmp_path):
    # The current folder is on 9p, where Linux 7.3 puts zeros in a file that is read as it grows.
    kernel, ours = tmp_path / "kernel.pcap", Path("emulator.pcap")
    kernel.touch()
    try:
        capture_kernel(kernel)
    finally:
        shutil.copy(kernel, ".")
    Path("two.yaml").write_text(
        "devices: [{ports: [{link_layer: ethernet, gids: [{index: 1, gid: 192.0.2.1}]}]},"
        " {ports: [{link_layer: ethernet, gids: [{index: 1, gid: 192.0.2.2}]}]}]"
    )
    call(SOFTHCA, "run", "-f", "two.yaml", "--pcap", ours, program("operations"), IPV4_GID)
    print(f"{len(steps(kernel))} packets of the kernel's compared, besides its ACKs")
    assert all(wire.icrc_is_right(*frame) for path in (kernel, ours) for frame in wire.frames(path))
    assert steps(ours) == steps(kernel)
    assert acknowledged(ours) <= acknowledged(kernel)
