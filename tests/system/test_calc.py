# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Vector CALC through libibverbs-ext, and the examples that use it."""

import ctypes.util
import os

import pytest
from harness import BUILD, program, softhca

POSTING = program("calc_posting")
ALLREDUCE = BUILD / "examples" / "allreduce"
ERASURE = BUILD / "examples" / "erasure"

needs_isal = pytest.mark.skipif(not ctypes.util.find_library("isal"), reason="ISA-L is absent")


def fabric_with(calc, folder):
    path = folder / "fabric.yaml"
    path.write_text(f"devices: [{{calc: {calc}}}]\n")
    return ("-f", path)


@pytest.fixture
def without_isal(tmp_path):
    """An environment in which the library that the loader finds first is not one."""
    (tmp_path / "libisal.so.2").touch()
    folders = filter(None, [str(tmp_path), os.environ.get("LD_LIBRARY_PATH")])
    return os.environ | {"LD_LIBRARY_PATH": ":".join(folders)}


@needs_isal
def test_default_device():
    softhca("run", "--explain", POSTING, "full")


@needs_isal
def test_limits_from_the_fabric_file(tmp_path):
    calc = "{max_vector_count: 8, max_chunk_size: 4096, ops: [add, xor]}"
    result = softhca("run", "--explain", *fabric_with(calc, tmp_path), POSTING, "small")
    for rule in ("max_vector_count", "max_chunk_size", "op_cap"):
        assert rule in result.stderr


def test_matrix_turned_off(tmp_path):
    softhca("run", *fabric_with("{matrix: false}", tmp_path), POSTING, "no-matrix")


def test_no_matrix_without_isal(without_isal):
    softhca("run", POSTING, "no-matrix", env=without_isal)
    assert "ISA-L" in softhca("run", ERASURE, env=without_isal, status=1).stderr


def test_calc_turned_off(tmp_path):
    softhca("run", *fabric_with("false", tmp_path), POSTING, "absent")


@pytest.mark.parametrize("flags", [("--without", "calc"), ("--provider", "rxe")], ids=" ".join)
def test_no_calc(flags):
    softhca("run", *flags, POSTING, "absent")
    assert "has no vector CALC" in softhca("run", *flags, ALLREDUCE, status=1).stderr


@pytest.mark.parametrize(("processes", "flags"), [(1, ()), (4, ("--roce",)), (16, ())])
def test_allreduce(processes, flags):
    result = softhca("run", "--require-traffic", *flags, ALLREDUCE, processes)
    assert set(result.stdout.splitlines()) == {
        f"rank {rank} has the exact sum of {processes} vectors" for rank in range(processes)
    }


@needs_isal
@pytest.mark.parametrize("failing", [(0, 1), (0, 3), (2, 4), (3,)], ids=str)
def test_erasure_recovers(failing):
    lines = softhca("run", ERASURE, *failing).stdout.splitlines()
    assert [line for line in lines if "exceeded" in line] == [
        f"store {store}: transport retry counter exceeded" for store in failing
    ]
    assert lines[-1] == "recovered all 262144 bytes"


@needs_isal
def test_erasure_cannot_survive_three_failures():
    assert "the object is lost" in softhca("run", ERASURE, 0, 2, 5, status=1).stderr
