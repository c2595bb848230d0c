# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""softhca run: its command line, and what the command that it runs is given."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    BUILD,
    SANITIZER_RUNTIME,
    SOFTHCA,
    Fabric,
    copy_product,
    finish,
    softhca,
    started,
)

LIST_DEVICES = ("ls", "/sys/class/infiniband")
HOSTS = "devices: [{name: left0, host: left}, {name: right0, host: right}]"


def run(*arguments, **options):
    return softhca("run", *arguments, **options)


def environment(*flags, **variables):
    lines = run(*flags, "env", "-0", env=os.environ | variables).stdout.split("\0")
    return dict(line.split("=", 1) for line in lines if line)


def has_our_provider(result):
    """Only the softhca provider reports CALC."""
    return json.loads(result.stdout)["devices"][0]["calc"] is not None


@pytest.fixture
def hosts(tmp_path):
    path = tmp_path / "hosts.yaml"
    path.write_text(HOSTS)
    return path


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 0", 0), ("exit 3", 3), ("exit 255", 255), ("kill -9 $$", 137), ("kill $$", 143)],
)
def test_exits_as_the_command_did_and_prints_nothing(script, status):
    result = run("sh", "-c", script, status=status)
    assert (result.stdout, result.stderr) == ("", "")


def test_command_that_cannot_be_run(tmp_path):
    assert "No such file" in run("no-such-command", status=127).stderr
    (tmp_path / "plain").touch()
    assert "Permission denied" in run(tmp_path / "plain", status=126).stderr


def test_any_umask_works_and_reaches_the_command():
    script = 'umask; stat -c %a "$SOFTHCA_FABRIC"'
    assert run("sh", "-c", script, umask=0o777).stdout.split() == ["0777", "700"]


def test_options_end_at_the_command():
    assert run("printf", "%s,", "-f", "--roce", "--", "a b").stdout == "-f,--roce,--,a b,"


def test_default_command_is_the_shell():
    assert run(env=os.environ | {"SHELL": "pwd"}, cwd="/usr").stdout == "/usr\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--bogus"], "--bogus"),
        (["-x"], "'-x'"),
        (["--devices", "0"], "--devices"),
        (["--devices", "-1"], "--devices"),
        (["--devices", "2x"], "'2x'"),
        (["--devices", "99999999999999999999"], "--devices"),
        (["--without", "netlnk"], "netlnk"),
        (["--provider", "mlx5"], "mlx5"),
        (["-n", "../up"], "../up"),
        (["-n", ""], "cannot name"),
        (["-n", "x" * 300], "cannot name"),
        (["-n", "a\x1b[2J\n\x9b"], r"a\x1b[2J\x0a\xc2\x9b"),
        (["-f", "/no/such.yaml"], "/no/such.yaml"),
        (["-f", "/dev/null", "--roce"], "--roce"),
        (["-f", "/dev/null", "--devices", "2"], "--devices"),
        (["--host", "nowhere"], "nowhere"),
        (["--host", ""], "--host"),
        (["--real", "--explain"], "--explain"),
        (["--real", "-n", "lab"], "--name"),
    ],
)
def test_bad_input_gets_one_line_and_starts_nothing(flags, cause, tmp_path):
    env = os.environ | {"SOFTHCA_RUNTIME_DIR": str(tmp_path)}
    result = run(*flags, "--", "touch", tmp_path / "started", status=125, env=env)
    assert result.stderr.startswith("softhca: ") and result.stderr.count("\n") == 1
    assert cause in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_missing_value():
    assert "-f needs a value" in run("-f", status=125).stderr


@pytest.mark.skipif(Path("/sys/class/infiniband").exists(), reason="the host has RDMA devices")
def test_real_says_how_to_make_a_device():
    assert "rdma link add" in run("--real", "true", status=125).stderr


def test_devices_and_roce():
    assert run("--devices", "3", *LIST_DEVICES).stdout == "softhca0\nsofthca1\nsofthca2\n"
    link_layer = "/sys/class/infiniband/softhca0/ports/1/link_layer"
    assert run("cat", link_layer).stdout == "InfiniBand\n"
    assert run("--roce", "cat", link_layer).stdout == "Ethernet\n"


def test_host_sees_only_its_devices(hosts):
    assert run("-f", hosts, "--host", "right", *LIST_DEVICES).stdout == "right0\n"
    with Fabric("-f", hosts) as fabric:
        assert fabric.run(*LIST_DEVICES, flags=("--host", "left")).stdout == "left0\n"
        assert "middle" in fabric.run("true", flags=("--host", "middle"), status=125).stderr
        assert fabric.run(*LIST_DEVICES).stdout == "left0\nright0\n"


def test_users_variables_are_kept():
    preload = ":".join(filter(None, [SANITIZER_RUNTIME, "libm.so.6"]))
    seen = environment(LD_PRELOAD=preload, ASAN_OPTIONS="detect_leaks=0", IBV_DRIVERS="mine")
    assert seen["LD_PRELOAD"] == f"{preload}:{BUILD.resolve()}/lib/libsofthca-shim.so"
    assert seen["ASAN_OPTIONS"] == "verify_asan_link_order=0:detect_leaks=0"
    assert seen["RDMAV_DRIVERS"].endswith("/libsofthca:mine")


def test_provider_choice():
    info = (SOFTHCA, "info", "--json")
    assert has_our_provider(run(*info))
    assert not has_our_provider(run("--provider", "rxe", *info))
    assert has_our_provider(run("--provider", "rxe", SOFTHCA, "run", *info))


def test_nested_run_has_its_own_fabric_and_one_shim():
    script = f"'{SOFTHCA}' run --devices 2 ls /sys/class/infiniband; ls /sys/class/infiniband"
    assert run("sh", "-c", script).stdout == "softhca0\nsofthca1\nsofthca0\n"
    inner, outer = environment(SOFTHCA, "run"), environment()
    assert inner["LD_PRELOAD"] == outer["LD_PRELOAD"]
    assert inner["ASAN_OPTIONS"] == outer["ASAN_OPTIONS"]
    assert inner["RDMAV_DRIVERS"].count("libsofthca") == 1


def test_nested_host_stays_on_the_fabric(hosts):
    assert run("-f", hosts, SOFTHCA, "run", "--host", "left", *LIST_DEVICES).stdout == "left0\n"


def test_require_traffic():
    flags = ("--require-traffic",)
    assert "no message" in run(*flags, "ibv_devinfo", status=125).stderr
    assert run(*flags, "false", status=1).stderr == ""
    with Fabric() as fabric:
        fabric.pair("ibv_rc_pingpong", "-e", "-n", "5", flags=flags)
        fabric.run("true", flags=flags, status=125)


def test_traffic_of_a_nested_run_on_the_fabric_counts():
    pingpong = ("ibv_rc_pingpong", "-e", "-n", "5")
    with Fabric() as fabric:
        inner = (SOFTHCA, "run", "-n", fabric.name)
        fabric.pair(*inner, *pingpong, flags=("--require-traffic",))


def test_explain_goes_to_the_run_that_asked():
    too_deep = ("ibv_rc_pingpong", "-r", "100000000")
    lines = run("--explain", *too_deep, status=1).stderr.splitlines()
    assert len([line for line in lines if line.startswith("softhca: ")]) == 1
    assert "softhca: " not in run(*too_deep, status=1).stderr


def test_command_inherits_what_it_would_without_run():
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 4096))
        os.umask(0o027)
        os.close(0)

    for command in (
        ("grep", "-E", "^(Sig(Blk|Ign)|Umask)", "/proc/self/status"),
        ("grep", "open files", "/proc/self/limits"),
        ("ls", "/proc/self/fd"),
    ):
        with started(*command, preexec_fn=prepare) as bare:
            assert run(*command, preexec_fn=prepare).stdout == finish(bare).stdout


def test_pipe_closes_when_the_command_closes_it():
    with started(SOFTHCA, "run", "sh", "-c", "exec >&-; read x", stdin=subprocess.PIPE) as child:
        assert child.stdout.read() == ""
        assert child.poll() is None


@pytest.mark.parametrize("name", ["with space", "with:colon;too"])
def test_works_from_an_awkward_path(name, tmp_path):
    command = copy_product(tmp_path / name)
    with started(command, "run", command, "run", command, "info", "--json") as child:
        result = finish(child)
    assert has_our_provider(result) and result.stderr == ""


@pytest.mark.parametrize("other_abi", [True, False])
def test_without_a_fitting_provider_the_stock_one_serves_quietly(other_abi, tmp_path):
    command = copy_product(tmp_path)
    (provider,) = (tmp_path / "lib").glob("libsofthca-rdmav*.so")
    provider.rename(provider.with_name("libsofthca-rdmav1.so" if other_abi else "unused"))
    with started(command, "run", "ibv_devinfo") as child:
        result = finish(child)
    assert "PORT_ACTIVE" in result.stdout and result.stderr == ""


def test_missing_shim_is_named(tmp_path):
    command = copy_product(tmp_path)
    (tmp_path / "lib" / "libsofthca-shim.so").unlink()
    with started(command, "run", "true") as child:
        assert "libsofthca-shim.so" in finish(child, 125).stderr
