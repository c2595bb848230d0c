# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""One scenario in all four pairings of provider and device. tests/vm/run records the emulator's."""

from pathlib import Path

import compare
from guest import OURS, STOCK
from harness import call, program


def test_the_transcripts_differ_only_as_listed():
    for pairing, prefix in (("ours/kernel", OURS), ("stock/kernel", STOCK)):
        text = call(*prefix, program("scenario"), timeout=300).stdout
        Path(compare.file_name(pairing)).write_text(text)
    transcripts = compare.read(Path.cwd())
    count = len(transcripts["stock/kernel"])
    print(f"differential: {count} observations in each of {len(transcripts)} pairings")
    assert count > 1000
    problems = compare.problems(transcripts)
    assert not problems, "\n".join(problems)
