# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""One scenario in all four pairings of provider and device."""

from pathlib import Path

import compare
from guest import PAIRINGS, run
from harness import program


def test_the_transcripts_differ_only_as_listed():
    transcripts = {}
    for pairing, prefix in PAIRINGS.items():
        text = run(*prefix, program("scenario"), timeout=300).stdout
        Path(compare.file_name(pairing)).write_text(text)
        transcripts[pairing] = compare.parse(text)
    count = len(transcripts["stock/kernel"])
    print(f"differential: {count} observations in each of {len(transcripts)} pairings")
    assert count >= 300
    problems = compare.problems(transcripts)
    assert not problems, "\n".join(problems)
