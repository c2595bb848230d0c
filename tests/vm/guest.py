# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the guest's tests share."""

import contextlib
import subprocess
from pathlib import Path

from harness import SOFTHCA, call, finish, free_port, started, tcp_listening, wait_until

OURS = (SOFTHCA, "run", "--real", "--")
STOCK = ()
IPV4_GID = 1  # on a Soft-RoCE device whose interface has one address


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


@contextlib.contextmanager
def changed(setup, teardown):
    shell(setup)
    try:
        yield
    finally:
        shell(teardown)


def await_ipv4_gid(device):
    gid = Path(f"/sys/class/infiniband/{device}/ports/1/gids/{IPV4_GID}")
    wait_until(lambda: ":ffff:" in gid.read_text(), f"the IPv4 GID of {device}")


def meet(server, client, **options):
    """Runs two commands that find each other over TCP. Returns the client's output."""
    port = free_port()
    with started(*server, "-p", port, **options) as first:
        wait_until(lambda: tcp_listening(port) or first.poll() is not None, "the server")
        assert first.poll() is None, first.communicate()
        output = call(*client, "-p", port, "127.0.0.1", **options).stdout
        # A pingpong's -c checks the data on the server alone, and leaves the exit status at 0.
        assert "invalid data" not in finish(first).stdout
        return output
