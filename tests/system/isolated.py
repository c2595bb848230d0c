# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""A fabric of an ordinary user, in a network that has only loopback, so that nothing can leave."""

import subprocess
from pathlib import Path

import pytest
from harness import SOFTHCA, TIMEOUT, Fabric, finish, started

HOSTS = Path(__file__).with_name("hosts.yaml")
USER = ("--map-user=1000", "--map-group=1000")


def add_address(address):
    """A script that gives it to loopback. The kernel takes a moment to make an IPv6 one usable."""
    is_usable = f"ip route show table all dev lo | grep -qF 'local {address} '"
    return f"ip address add {address} dev lo && until {is_usable}; do :; done"


class IsolatedFabric(Fabric):
    """The network can be given more by a script, which runs in it with all capabilities."""

    def __init__(self, *options, script="true", user=USER):
        super().__init__(*options)
        self._user = user
        self._script = f"ip link set lo up && {script} && echo ready && exec cat"

    def __enter__(self):
        hold = ("unshare", *self._user, "--keep-caps", "--net", "sh", "-c", self._script)
        holder = self._stack.enter_context(started(*hold, stdin=subprocess.PIPE))
        if not holder.stdout.readline():
            reason = holder.stderr.read()
            self._stack.close()
            pytest.skip(f"cannot make such a network namespace: {reason}")
        self.enter = ("nsenter", "--preserve-credentials", "-U", "-n", "-t", holder.pid)
        return super().__enter__()

    def start(self, *command, flags=(), **options):
        run = (SOFTHCA, "run", "-n", self.name, *flags, "--")
        return started(*self.enter, *run, *command, **options)

    def run(self, *command, status=0, timeout=TIMEOUT, **options):
        with self.start(*command, **options) as child:
            return finish(child, status, timeout)

    def is_listening(self, port):
        return bool(self.run("ss", "-Hltn", f"sport = :{port}").stdout)
