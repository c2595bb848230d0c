# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The benchmark takes and reports its figures. What they are is not judged here."""

import os
from xml.etree import ElementTree

import pytest
from harness import BUILD, SANITIZER_RUNTIME, SOURCE, finish, started


def bench(*options, status=0):
    with started(SOURCE / "bench" / "run", *options, BUILD) as child:
        return finish(child, status)


@pytest.mark.skipif(bool(SANITIZER_RUNTIME), reason="pgrep hangs with the runtime preloaded")
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the benchmark needs two CPUs")
def test_table_and_plot(tmp_path):
    plot = tmp_path / "plot.svg"
    output = bench("--quick", "--markdown", "--plot", plot, "--rows", "calc-add|idle-memory").stdout
    headings, _, *rows = (line.strip("| ").split(" | ") for line in output.splitlines()[:-2])
    add, memory = (dict(zip(headings, row)) for row in rows)
    ours, memcpy = float(add["softhca"].split()[0]), float(add["Against"].split()[1])
    assert float(add["Ratio (range)"].split()[0]) == pytest.approx(ours / memcpy, 0.02, 0.01)
    assert float(memory["softhca"].removesuffix(" KiB")) > 0
    assert add["Measure"] in "".join(ElementTree.parse(plot).getroot().itertext())


def test_unknown_row_is_refused():
    assert "no row matches" in bench("--rows", "nonesuch", status=2).stderr
