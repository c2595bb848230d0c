# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The clients of docs/clients.md on strict fabrics, with only what that page allows them.

Each client gets one seed. With SOFTHCA_SEEDS=N, each gets N.
"""

import os
from functools import partial

import pytest
import pyverbs_suite
import test_client_ceph as ceph
import test_client_libfabric as libfabric
import test_client_mpi as mpi
import test_client_mpi4py as mpi4py
import test_client_rdmacm as rdmacm
import test_client_ucx as ucx
from clients import LOOPBACK, slow
from harness import EXAMPLES, SANITIZER_RUNTIME, TIMEOUT, Fabric, softhca
from isolated import IsolatedFabric

CLIENTS = {
    "rping": partial(rdmacm.test_rping, address=LOOPBACK, options=()),
    "ucmatose": partial(rdmacm.test_ucmatose, options=()),
    "udaddy": rdmacm.test_udaddy,
    "rstream": partial(rdmacm.test_rstream, mode="blocking"),
    "mckey": rdmacm.test_mckey,
    "rdma_client": rdmacm.test_rdma_server_and_client,
    "rdma_xclient": rdmacm.test_rdma_xserver_and_xclient,
    **{
        f"ib_{verb}_{kind}": partial(rdmacm.test_perftest, verb=verb, kind=kind)
        for verb in ("send", "write", "read", "atomic")
        for kind in ("bw", "lat")
    },
    **{f"qperf-{t}": partial(rdmacm.test_qperf, test=t) for t in ("rc_bw", "uc_lat", "ud_bw")},
    **{f"fio-{verb}": partial(rdmacm.test_fio, verb=verb) for verb in ("write", "read", "send")},
    "ucx-rc": partial(ucx.test_protocols, transport="rc_v", test="tag_bw", size=65536),
    "ucx-ud": partial(ucx.test_protocols, transport="ud_v", test="tag_bw", size=4000),
    "ucx-put": partial(ucx.test_transports, transport="rc_verbs", test="put_lat", layout="short"),
    **{
        f"libfabric-{endpoint}": partial(
            libfabric.test_fi_pingpong,
            endpoint=endpoint,
            provider=provider,
            domain=domain,
            size=size,
        )
        for endpoint, provider, domain, size in (
            ("msg", "verbs", "softhca0", 4096),
            ("dgram", "verbs", "softhca0-dgram", 512),
            ("rdm", "verbs;ofi_rxm", "softhca0", 1 << 18),
        )
    },
    "mpi-ucx": partial(mpi.test_four_ranks, command=mpi.UCX),
    "mpi-libfabric": partial(mpi.test_four_ranks, command=mpi.LIBFABRIC),
}
ALLOWED = {
    "mckey": ("late-requests",),
    "libfabric-rdm": ("early-disconnected",),
    **{name: ("no-late-listener",) for name in CLIENTS if name.startswith("ib_")},
}
# It also ends the run that keeps the fabric, so it must outlast a whole test.
EXPLAIN_A_HANG = ("--timeout", TIMEOUT - 10)
SEEDS = int(os.environ.get("SOFTHCA_SEEDS", 1))
seeded = pytest.mark.skipif(SEEDS == 1, reason="it runs only with SOFTHCA_SEEDS")
newest = ucx.newest


def allowed(name):
    return [f"--allow={word}" for word in ALLOWED.get(name, ())]


def keep_ucx_polling(monkeypatch, release):
    """Newer releases can lose the wake-up of an interface that they let idle."""
    if tuple(map(int, release.split("."))) >= (1, 18):
        monkeypatch.setenv("UCX_ADAPTIVE_PROGRESS", "n")


class StrictFabric(Fabric):
    """Every run on it has the same options."""

    def __init__(self, *options):
        super().__init__()
        self.flags = options

    def start(self, *command, flags=(), **options):
        return super().start(*command, flags=(*self.flags, *flags), **options)

    def run(self, *command, flags=(), **options):
        return super().run(*command, flags=(*self.flags, *flags), **options)


@pytest.mark.parametrize("turn", range(SEEDS))
@pytest.mark.parametrize("name", CLIENTS)
def test_client(monkeypatch, name, turn):
    if name.startswith("mpi") and SANITIZER_RUNTIME:
        pytest.skip("each run takes half a minute under ASan")
    keep_ucx_polling(monkeypatch, ucx.RELEASE)
    seed = 100 * list(CLIENTS).index(name) + turn
    with StrictFabric("--seed", seed, *EXPLAIN_A_HANG, *allowed(name)) as fabric:
        CLIENTS[name](fabric)


@seeded
@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_newest_ucx(monkeypatch, newest, seed):
    keep_ucx_polling(monkeypatch, ucx.NEWEST_RELEASE)
    options = ("--seed", seed, *EXPLAIN_A_HANG, "--allow=source-changed@run_stream_uni")
    with StrictFabric("-f", EXAMPLES / "roce-bond.yaml", *options) as bond:
        ucx.test_the_newest_ucx_on_a_bond(newest, bond, "rc_v", "ucp_put_bw", 65536)


@seeded
@pytest.mark.parametrize("seed", range(SEEDS))
def test_pyverbs(tmp_path, seed):
    command = pyverbs_suite.command("softhca0", "*.test_rdmacm.*")
    result = softhca("run", "--roce", "--seed", seed, *command, cwd=pyverbs_suite.unpack(tmp_path))
    assert len(pyverbs_suite.passed(result)) >= 10


class StrictHosts(IsolatedFabric):
    def __init__(self, seed):
        super().__init__("-f", EXAMPLES / "two-hosts.yaml")
        self.flags = ("--seed", seed)

    def start(self, *command, flags=(), **options):
        return super().start(*command, flags=(*self.flags, *flags), **options)


@slow
@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("stack", mpi4py.STACKS)
def test_mpi4py(monkeypatch, stack, seed):
    keep_ucx_polling(monkeypatch, ucx.NEWEST_RELEASE)
    with StrictHosts(seed) as fabric:
        mpi4py.run_stack(fabric, stack)


@slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_ceph(tmp_path, seed):
    with StrictHosts(seed) as fabric:
        ceph.store_and_fetch(fabric, tmp_path)
