# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""libfabric's verbs provider."""

import pytest
from clients import LOOPBACK, carrying
from harness import finish, free_port, tcp_listening, wait_until


def test_fi_info_lists_the_domains(any_fabric):
    listing = any_fabric.run("fi_info", "-p", "verbs").stdout
    assert "domain: softhca0\n" in listing
    assert "domain: softhca0-dgram\n" in listing


@pytest.mark.parametrize(
    ("endpoint", "provider", "domain", "size"),
    [
        ("msg", "verbs", "softhca0", 65536),
        ("dgram", "verbs", "softhca0-dgram", 512),
        ("rdm", "verbs;ofi_rxm", "softhca0", 64),
        ("rdm", "verbs;ofi_rxm", "softhca0", 1 << 20),
    ],
)
def test_fi_pingpong(any_fabric, endpoint, provider, domain, size):
    port = free_port()
    both = ("fi_pingpong", "-c", "-e", endpoint, "-p", provider, "-d", domain, "-S", size, "-I", 20)
    with carrying(any_fabric, 2 * 20 * size), any_fabric.start(*both, "-B", port) as server:
        wait_until(lambda: tcp_listening(port), "the server")
        any_fabric.run(*both, "-P", port, LOOPBACK)
        finish(server)
