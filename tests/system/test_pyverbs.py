# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""rdma-core's own test suite, as the distribution ships it, on an emulated RoCE port."""

import gzip
import re
import sys
from pathlib import Path

import pytest
from harness import shared, softhca
from stress import PROVIDERS

SUITE = Path("/usr/share/doc/rdma-core/tests")
VENDORS_OWN = ("test_mlx5", "test_efa", "test_cuda")
LEAST_PASSES = {"softhca": 120, "rxe": 86}

RUNNER = """
import sys, unittest
sys.path.append("tests")
from args_parser import parser
sys.argv = ["run_tests", "--dev", "softhca0", "--gid", "1"]
parser.parse_args()
class Result(unittest.TextTestResult):
    def addSuccess(self, test):
        print("passed", test.id())
import tests
suite = unittest.defaultTestLoader.loadTestsFromModule(tests)
sys.exit(not unittest.TextTestRunner(resultclass=Result).run(suite).wasSuccessful())
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    if not (SUITE / "run_tests.py").exists():
        pytest.skip(f"{SUITE} is absent")
    folder = tmp_path_factory.mktemp("pyverbs")
    (folder / "tests").mkdir()
    for source in SUITE.glob("*.py*"):
        if not source.name.startswith(VENDORS_OWN):
            text = source.read_bytes()
            text = gzip.decompress(text) if source.suffix == ".gz" else text
            (folder / "tests" / source.name.removesuffix(".gz")).write_bytes(text)
    return folder


@pytest.fixture(scope="module", params=PROVIDERS)
def outcome(request, suite):
    """The provider, and the tests that pass on it. None may fail."""
    flags = ("--roce", "--require-traffic", *PROVIDERS[request.param])
    result = softhca("run", *flags, sys.executable, "-c", RUNNER, cwd=suite, timeout=400)
    return request.param, set(re.findall(r"^passed (\S+)$", result.stdout, re.M))


def test_enough_pass_and_none_fails(outcome):
    provider, passed = outcome
    assert len(passed) >= LEAST_PASSES[provider]


def test_all_that_pass_on_the_kernel_pass(outcome):
    on_the_kernel = set(shared("facts/pyverbs-rxe-passing.txt").read_text().split())
    assert on_the_kernel - outcome[1] == set()
