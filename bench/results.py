# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Takes a row's figures in turn, round after round, and judges their medians."""

import statistics
import subprocess
from collections import defaultdict
from typing import Optional

from machine import Machine, ProbeError
from probes import Probe
from targets import Row

# Below this, the calls that are left come from differences in setting up.
NO_CALLS = 0.02


class Result:
    def __init__(self, row: Row) -> None:
        self.row = row
        self.samples: dict[Probe, list[float]] = defaultdict(list)
        self.errors: dict[Probe, str] = {}

    def _due(self, round_number: int) -> list[Optional[Probe]]:
        """The two sides swap places each round. Counts don't drift, so they are taken once."""
        row = self.row
        sides = [row.ours, row.reference][:: -1 if round_number % 2 else 1]
        if round_number == 0:
            return [*sides, *row.peers, row.calls]
        if not row.reference:
            return []
        return [*sides, *(row.peers if round_number % 3 == 0 else ())]

    def take_round(self, machine: Machine, round_number: int) -> None:
        for probe in self._due(round_number):
            if probe and probe not in self.errors:
                try:
                    figure = probe.take(machine)
                    self.samples[probe].append(figure)
                except (ProbeError, OSError, subprocess.TimeoutExpired) as error:
                    self.errors[probe] = str(error)

    def median(self, probe: Optional[Probe]) -> Optional[float]:
        if not probe or probe in self.errors:
            return None
        return statistics.median(self.samples[probe])

    def judged(self) -> list[float]:
        """What the target is for, from each round. Empty if either side failed."""
        row = self.row
        if row.ours in self.errors or row.reference in self.errors:
            return []
        if not row.reference:
            return self.samples[row.ours]
        return [a / b for a, b in zip(self.samples[row.ours], self.samples[row.reference])]

    def margin(self) -> float:
        figure = statistics.median(self.judged())
        return 1 if figure == self.row.target.limit else self.row.target.margin(figure)

    def verdict(self) -> str:
        calls = self.median(self.row.calls) if self.row.must_make_no_calls else 0
        if not self.judged() or calls is None:
            return "failed"
        return "met" if self.margin() >= 1 and calls < NO_CALLS else "missed"
