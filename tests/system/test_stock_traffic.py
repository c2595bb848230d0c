# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Stock pingpongs and perftest between two processes."""

import os
import re

import pytest
from harness import SANITIZER_RUNTIME, TIMEOUT, Fabric, free_port, softhca, wait_until
from stress import on_both_providers

LINK_LAYERS = {"infiniband": (), "roce": ("--roce",)}


@pytest.fixture(scope="module", params=LINK_LAYERS)
def fabric(request):
    with Fabric(*LINK_LAYERS[request.param]) as running:
        running.roce = request.param == "roce"
        yield running


def run_pair(fabric, *command, flags=()):
    return fabric.pair(*command, flags=("--require-traffic", *flags))


@on_both_providers
@pytest.mark.parametrize("waiting", ((), ("-e",)), ids=("polling", "events"))
@pytest.mark.parametrize("transport", ("rc", "uc", "ud", "srq"))
def test_pingpong(fabric, transport, waiting, flags):
    gid = ("-g", 1) if fabric.roce else ()
    command = (f"ibv_{transport}_pingpong", "-c", "-n", 100, *gid, *waiting)
    for result in run_pair(fabric, *command, flags=flags):
        assert "100 iters in" in result.stdout
        assert "invalid data" not in result.stdout


@pytest.mark.parametrize("option", ("-N", "-o", "-O", "-t"))
def test_pingpong_with_newer_interfaces(fabric, option):
    gid = ("-g", 1) if fabric.roce else ()
    options = ("-o", "-O") if option == "-O" else (option,)
    for result in run_pair(fabric, "ibv_rc_pingpong", "-c", "-n", 100, *gid, *options):
        assert "100 iters in" in result.stdout


def test_xrc_pingpong(fabric):
    gid = ("-g", 1) if fabric.roce else ()
    for result in run_pair(fabric, "ibv_xsrq_pingpong", "-n", 100, *gid):
        assert "success" in result.stdout


@on_both_providers
def test_pingpong_inside_one_run(flags):
    port = free_port()
    script = f"""
        ibv_rc_pingpong -c -n 100 -p {port} &
        until ibv_rc_pingpong -c -n 100 -p {port} 127.0.0.1 2>/dev/null; do
            kill -0 $! || exit 1
        done
        wait $!
    """
    assert softhca("run", *flags, "sh", "-c", script).stdout.count("100 iters in") == 2


# Every size of -a reaches 8 MiB, so those runs make the fewest iterations that perftest allows.
PERFTEST = [
    *(f"{test}_{kind} -a -n 5" for test in ("send", "write", "read") for kind in ("lat", "bw")),
    *(f"{test}_{kind} -a -n 5 -c UC" for test in ("send", "write") for kind in ("lat", "bw")),
    *(f"send_{kind} -a -n 5 -c UD" for kind in ("lat", "bw")),
    *(f"{test}_{kind} -e" for test in ("send", "read", "atomic") for kind in ("lat", "bw")),
    *(f"{test}_bw {how}" for test in ("send", "write", "read", "atomic") for how in ("-b", "-q 8")),
    *(
        f"send_bw -c {transport} {how}"
        for transport in ("UC", "UD")
        for how in ("-b", "-q 8", "-e")
    ),
    "atomic_lat -A CMP_AND_SWAP",
    "write_bw -l 32 -s 64 -n 320",
    "write_bw -c XRC",
    "send_bw -c XRC",
    "send_bw --use-srq",
]


@pytest.mark.parametrize("line", PERFTEST)
def test_perftest(fabric, line):
    name, *options = line.split()
    # perftest times the CPU for a quarter of a second at each size. In CI the link layers share the
    # list between them, and the sanitizers leave out the sweeps.
    if os.environ.get("CI") and PERFTEST.index(line) % 2 == fabric.roce:
        pytest.skip("CI runs it on the other link layer")
    if os.environ.get("CI") and {"-a", "UC"} <= set(options):
        pytest.skip("CI sweeps the sizes on RC and UD only")
    if "-a" in options and SANITIZER_RUNTIME:
        pytest.skip("too slow under a sanitizer")
    if "-n" not in options:
        options += ["-n", 1000 if name.endswith("bw") else 100]
    if not {"-a", "-s"} & set(options) and not name.startswith("atomic"):
        options += ["-s", 2048]
    gid = ("-x", 1) if fabric.roce else ()
    _, client = run_pair(fabric, f"ib_{name}", "-F", *gid, *options)
    # A latency is "inf" if perftest lost its CPU while timing it.
    rows = re.findall(r"^ +\d+ +\d+ +(\d+\.\d+|inf) ", client.stdout, re.M)
    assert len(rows) == (1 if "-a" not in options else 12 if "UD" in options else 23)


@pytest.mark.parametrize("end", ("softhca0", "softhca1"))
def test_queue_pairs_share_a_paced_port(end):
    """A busy machine only slows the link, so no try may be too fast and one must be fast enough."""

    def nears_the_rate():
        command = ("ib_write_bw", "-F", "--report_gbits", "-q", 4, "-n", 40)
        _, client = paced.pair(*command, server=("-d", "softhca0"), client=("-d", "softhca1"))
        (average,) = re.findall(r"^ +65536 +\d+ +[\d.]+ +([\d.]+)", client.stdout, re.M)
        assert float(average) <= 0.21
        return float(average) >= 0.12

    with Fabric("--devices", 2) as paced:
        paced.set(end, "pace=true", "max_gbps=0.2")
        wait_until(nears_the_rate, "over half of the rate", timeout=TIMEOUT)
