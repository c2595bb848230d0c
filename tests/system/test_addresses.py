# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""TCP and UDP on declared addresses."""

import ast
import contextlib
import fcntl
import subprocess
import sys
from pathlib import Path

import pytest
from clients import carrying
from harness import EXAMPLES, SANITIZER_RUNTIME, finish, program, wait_until
from isolated import HOSTS, IsolatedFabric, add_address

A, B = "192.0.2.1", "192.0.2.2"
A6, B6 = "2001:db8::1", "2001:db8::2"
PORT = 7000
SO_BINDTOIFINDEX = 62

INTERPRETER = """
import ctypes, errno, struct, sys
from socket import *
setdefaulttimeout(30)
def udp(family=AF_INET):
    return socket(family, SOCK_DGRAM)
def send_by(library, call, address, family=AF_INET, size=16):
    name = ctypes.create_string_buffer(struct.pack("HH", family, 7) + inet_aton(address), size)
    message = ctypes.create_string_buffer(struct.pack("PI", ctypes.addressof(name), size), 64)
    with udp() as u:
        function = ctypes.CDLL(library, use_errno=True)[call]
        sent = function(u.fileno(), message, int(call == "sendmmsg"), 0)
    return sent if sent >= 0 else errno.errorcode[ctypes.get_errno()]
for line in sys.stdin:
    try:
        print(repr(eval(line)), flush=True)
    except OSError as error:
        print(repr(errno.errorcode.get(error.errno, str(error))), flush=True)
"""


@pytest.fixture
def fabric():
    with IsolatedFabric("-f", HOSTS) as made:
        yield made


@contextlib.contextmanager
def interpreter(fabric, *flags):
    """A function that gives an expression's value in a process, or the name of its errno."""

    def ask(expression):
        print(expression, file=child.stdin, flush=True)
        line = child.stdout.readline()
        assert line, child.stderr.read()
        return "socket" if line.startswith("<") else ast.literal_eval(line)

    command = (sys.executable, "-c", INTERPRETER)
    with fabric.start(*command, flags=flags, stdin=subprocess.PIPE) as child:
        yield ask


@pytest.fixture
def a(fabric):
    with interpreter(fabric, "--host", "a") as ask:
        yield ask


@pytest.fixture
def b(fabric):
    with interpreter(fabric, "--host", "b") as ask:
        yield ask


def listen(host, address="", options=""):
    return host(f"(server := create_server(({address!r}, {PORT}), {options}))")


def meet(client, server, address, source=None):
    """Connects, and returns the client's and the server's name, on which both must agree."""
    assert client(f"(c := create_connection(({address!r}, {PORT}), 30, {source}))") == "socket"
    accepted = server("(pair := server.accept())[1][:2]")
    client("c.send(b'hello')")
    assert server("pair[0].recv(9)") == b"hello"
    names = client("c.getsockname()[:2], c.getpeername()[:2]")
    assert server("pair[0].getpeername()[:2], pair[0].getsockname()[:2]") == names
    assert accepted == names[0]
    return names


@pytest.mark.parametrize(
    ("bound", "options", "own", "other"),
    [
        (A, "", A, B),
        ("", "", A, B),
        ("", "", "198.51.100.1", "198.51.100.2"),
        (A6, "family=AF_INET6", A6, B6),
        ("", "family=AF_INET6, dualstack_ipv6=True", A6, B6),
        ("", "family=AF_INET6, dualstack_ipv6=True", f"::ffff:{A}", f"::ffff:{B}"),
        ("", "family=AF_INET6", A6, B6),
    ],
)
def test_both_ends_see_the_declared_addresses(a, b, bound, options, own, other):
    listen(a, bound, options)
    client, server = meet(b, a, own)
    assert (client[0], server) == (other, (own, PORT))


@pytest.mark.parametrize("source", ["", B, "198.51.100.2"])
def test_a_client_may_bind_first(a, b, source):
    listen(a)
    assert meet(b, a, A, (source, PORT))[0] == (source or B, PORT)


def test_a_link_local_address_needs_a_declared_scope(fabric, a, b):
    path = "/sys/class/infiniband/a0/ports/1/gids/0"
    address = fabric.run("cat", path).stdout.strip()
    listen(a, "", "family=AF_INET6, dualstack_ipv6=True")
    scope = b("if_nametoindex('bond0')")
    assert meet(b, a, f"{address}%{scope}")[0][0].startswith("fe80::")
    assert b("c.getpeername()[3]") == scope
    assert b(f"create_connection(('{address}%lo', {PORT}))") == "ENETUNREACH"


def test_only_own_addresses_bind(a):
    assert listen(a, B) == "EADDRNOTAVAIL"
    assert listen(a, "192.0.2.77") == "EADDRNOTAVAIL"


@pytest.mark.parametrize(("on_a", "on_b"), [("", ""), (A, ""), ("", B), (A, B)])
def test_each_host_has_its_own_ports(a, b, on_a, on_b):
    assert listen(a, on_a) == "socket"
    assert a(f"create_connection(({B!r}, {PORT}))") == "ECONNREFUSED"
    assert listen(b, on_b) == "socket"
    assert b("server.getsockname()[1]") == PORT
    assert meet(a, b, B)[1] == (B, PORT)
    assert meet(b, a, A)[1] == (A, PORT)
    for host in (a, b):
        assert host(f"create_server(('', {PORT}))") == "EADDRINUSE"


def test_a_port_is_taken_before_it_listens(a, b):
    for host in (a, b):
        host("(server := socket()).setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)")
        assert host(f"server.bind(('', {PORT}))") is None
    assert [host("server.listen()") for host in (a, b)] == [None, None]


def test_localhost_reaches_the_own_listener_or_else_the_only_one(a, b):
    listen(a)
    meet(b, a, "127.0.0.1")
    listen(b)
    meet(b, b, "127.0.0.1")
    for host in (a, b):
        host("pair[0].close(), server.close()")
    b("c.close()")
    listen(b)
    meet(a, b, "127.0.0.1")


def test_localhost_forgets_a_listener_that_has_closed(a, b):
    listen(a)
    listen(b)
    b("server.close()")
    meet(b, a, "127.0.0.1")


def test_a_socket_that_connects_again_has_the_new_peer(a):
    a(f"(u := udp()).bind(('', 0)), u.connect(({B!r}, 7)), u.connect(('127.0.0.1', 7))")
    assert a("u.getsockname()[0], u.getpeername()") == ("127.0.0.1", ("127.0.0.1", 7))


def test_a_process_that_stops_in_bind_holds_nobody_up_for_good(fabric, a):
    with open(fabric.sysfs.parent / "aliases") as table:
        fcntl.flock(table, fcntl.LOCK_EX)
        assert listen(a) == "socket"


def test_a_process_without_a_host_has_every_address(fabric, a, b):
    with interpreter(fabric) as machine:
        listen(machine)
        assert meet(a, machine, B)[1] == (B, PORT)
        assert listen(b) == "EADDRINUSE"


@pytest.mark.parametrize(
    ("family", "own", "other"), [("AF_INET", A, B), ("AF_INET6", A6, B6)], ids=["ipv4", "ipv6"]
)
@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("bound", [False, True])
def test_datagrams(a, b, family, own, other, connected, bound):
    a(f"(u := udp({family})).bind(('', {PORT}))")
    b(f"(u := udp({family}))")
    if bound:
        assert b(f"u.bind(('', {PORT}))") is None
    if connected:
        b(f"u.connect(({own!r}, {PORT})), u.send(b'ping')")
        assert b("u.getsockname()[0]") == other
    else:
        b(f"u.sendto(b'ping', ({own!r}, {PORT}))")
    data, sender = a("(got := u.recvfrom(9))")
    assert (data, sender[:2]) == (b"ping", (other, b("u.getsockname()[1]")))
    a("u.sendmsg([b'pong'], [], 0, got[1])")
    data, _, _, sender = b("u.recvmsg(9)")
    assert (data, sender[:2]) == (b"pong", (own, PORT))


def test_packet_info_names_the_declared_interface(a, b):
    a(f"(u := udp()).bind(('', {PORT})), u.setsockopt(SOL_IP, 8, 1)")
    source = "[(SOL_IP, 8, struct.pack('i4s4x', 0, inet_aton('198.51.100.2')))]"
    b(f"udp().sendmsg([b'x'], {source}, 0, ({A!r}, {PORT}))")
    assert a("(got := u.recvmsg(9, 99))[3][0]") == "198.51.100.2"
    assert a(f"got[1][0][2] == struct.pack('i', if_nametoindex('roce0')) + 2 * inet_aton({A!r})")


def test_a_socket_binds_to_a_declared_netdev(a):
    assert a("udp().setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'roce0')") is None
    assert a("udp().setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'bond0')") == "ENODEV"


def test_addresses_follow_set(fabric, a, b):
    listen(a)
    fabric.set("a0/1", "gid.9=192.0.2.9")
    assert meet(b, a, "192.0.2.9")[1] == ("192.0.2.9", PORT)
    fabric.set("a0/1", "gid.9=none")
    assert b(f"create_connection(('192.0.2.9', {PORT}))") == "EHOSTUNREACH"


def test_an_address_may_come_back_on_another_netdev(tmp_path):
    file = tmp_path / "two.yaml"
    file.write_text("devices: [{name: a0, ports: [{netdev: roce0}, {netdev: roce1}]}]\n")
    with IsolatedFabric("-f", file) as fabric:
        for netdev in ("roce1", "roce0"):
            fabric.set("a0/1", f"gid.9=192.0.2.9,roce-v2,{netdev}")
            lines = fabric.run("ip", "-o", "address").stdout.splitlines()
            assert [line.split()[1] for line in lines if "192.0.2.9/" in line] == [netdev]
            fabric.set("a0/1", "gid.9=none")


@pytest.mark.skipif(bool(SANITIZER_RUNTIME), reason="the sanitizer's runtime is preloaded too")
def test_a_later_preload_binds_its_own_sockets(fabric):
    other = next(Path("/usr").glob("lib*/**/rsocket/librspreload.so"), None)
    if not other:
        pytest.skip("librspreload.so is not installed")
    # Python's own sockets have a flag that rsocket() refuses.
    code = """if True:
        import ctypes, struct
        c = ctypes.CDLL(None)
        exit(c.bind(c.socket(2, 1, 0), struct.pack("H14x", 2), 16))
    """
    script = f'LD_PRELOAD="$LD_PRELOAD:{other}" exec "$@"'
    fabric.run("sh", "-c", script, "sh", sys.executable, "-c", code, flags=("--host", "a"))


def test_the_batch_calls(fabric):
    fabric.run(program("shim_datagrams"), A, "198.51.100.1", flags=("--host", "a"))


@pytest.fixture(scope="module")
def routed():
    """What would leave by the gateway fails with EACCES. Programs may make raw sockets."""
    script = "ip route add prohibit default && ip -6 route add prohibit default"
    with IsolatedFabric("-f", HOSTS, script=script, user=("--map-root-user",)) as made:
        yield made


@pytest.mark.parametrize(
    ("send", "to_declared"),
    [
        ("create_connection((v4, 7))", "ECONNREFUSED"),
        ("create_connection((v6, 7))", "ECONNREFUSED"),
        ("socket().sendto(b'x', MSG_FASTOPEN, (v4, 7))", "EINPROGRESS"),
        ("udp().sendto(b'x', (v4, 7))", 1),
        ("send_by(None, 'sendmsg', v4, family=AF_UNSPEC)", 0),
        ("send_by(None, 'sendmsg', v4, size=200)", 0),
        ("send_by(None, 'sendmmsg', v4, family=AF_UNSPEC)", 1),
        ("socket(AF_INET, SOCK_RAW, 253).sendto(b'x', (v4, 0))", 1),
        ("socket(AF_INET6, SOCK_RAW, 253).sendto(b'x', (v6, 0))", "ENETUNREACH"),
    ],
)
def test_nothing_leaves_by_the_gateway(routed, send, to_declared):
    with interpreter(routed) as machine:
        machine(f"(v4 := {B!r}), (v6 := {B6!r})")
        assert machine(send) == to_declared
        machine("(v4 := '203.0.113.1'), (v6 := '2001:db8:1::1')")
        assert machine(send) == "EACCES"


def test_a_socket_that_is_tied_to_the_machines_interface_sends_nothing(routed):
    with interpreter(routed) as machine:
        for index, result in ((1, 1), (77, "ENETUNREACH")):
            machine(f"(u := udp()).setsockopt(SOL_SOCKET, {SO_BINDTOIFINDEX}, {index})")
            assert machine(f"u.sendto(b'x', ({B!r}, 7))") == result


@pytest.mark.parametrize(
    ("setup", "error"),
    [
        ("echo 1 | tee /proc/sys/net/ipv[46]/ip_nonlocal_bind", "Connection refused"),
        (add_address(A), "Permission denied"),
        (add_address(A6), "Permission denied"),
    ],
    ids=("nonlocal-bind", "ipv4", "ipv6"),
)
def test_only_a_container_with_a_declared_address_uses_its_routes(routed, setup, error):
    connect = f"bash -c ': </dev/tcp/{B}/7'"
    script = f"ip link set lo up; ip route add prohibit default; {setup} || exit 2; {connect}"
    result = routed.run("unshare", "--net", "sh", "-ec", script, flags=("--host", "a"), status=1)
    assert error in result.stderr


@pytest.mark.parametrize("call", ["sendmsg", "sendmmsg"])
def test_seccomp_stops_what_bypasses_the_shim(routed, call):
    with interpreter(routed, "--seccomp") as machine:
        for family in ("AF_INET", "AF_UNSPEC"):
            for address, error in ((B, "ENETUNREACH"), ("203.0.113.1", "EACCES")):
                assert machine(f"send_by('libc.so.6', {call!r}, {address!r}, {family})") == error


def test_an_address_that_the_machine_has_is_left_alone():
    with IsolatedFabric("-f", HOSTS, script=add_address(A)) as fabric:
        with interpreter(fabric, "--host", "a") as a:
            listen(a, A)
            assert f"{A}:{PORT}" in fabric.run("ss", "-Hltn").stdout


@pytest.fixture
def two_hosts():
    with IsolatedFabric("-f", EXAMPLES / "two-hosts.yaml") as made:
        yield made


def test_perftest_meets_on_a_declared_address(two_hosts):
    command = ("ib_write_bw", "-F", "-x", 3, "-n", 100)
    with two_hosts.start(*command, flags=("--host", "node1")) as server:
        wait_until(lambda: two_hosts.is_listening(18515), "the server")
        with carrying(two_hosts, 100 * 65536, "softhca1", "softhca0"):
            two_hosts.run(*command, "198.51.100.1", flags=("--host", "node2"))
        finish(server)
