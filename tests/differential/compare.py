# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Compares the scenario's transcripts. Usage: compare.py FOLDER, where tests/vm/run left them."""

import sys
from pathlib import Path

import yaml

PAIRINGS = ("ours/kernel", "stock/kernel", "ours/emulator", "stock/emulator")
DIFFERENCES = Path(__file__).with_name("differences.yaml")


def file_name(pairing):
    return pairing.replace("/", "-on-") + ".txt"


def parse(text):
    pairs = [line.split(": ", 1) for line in text.splitlines()]
    transcript = dict(pairs)
    assert len(transcript) == len(pairs), "two observations share a name"
    return transcript


def read(folder):
    return {pairing: parse((folder / file_name(pairing)).read_text()) for pairing in PAIRINGS}


def listed_differences():
    listed = {}
    for difference in yaml.load(DIFFERENCES.read_text(), yaml.BaseLoader):
        assert difference["reason"]
        for name, values in difference["observations"].items():
            assert name not in listed, f"{name} is listed twice"
            listed[name] = values
    return listed


def allowed(values, pairing):
    """The values under the key that fits the pairing most closely."""
    provider, device = pairing.split("/")
    found = next(values[key] for key in (pairing, device, provider, "others") if key in values)
    return found if isinstance(found, list) else [found]


def problems(transcripts):
    """A line for each observation that is not the same everywhere, nor different as listed."""
    listed = listed_differences()
    names = dict.fromkeys(name for source in (*transcripts.values(), listed) for name in source)
    found = []
    for name in names:
        seen = {pairing: transcript.get(name) for pairing, transcript in transcripts.items()}
        if name in listed:
            fine = all(value in allowed(listed[name], pairing) for pairing, value in seen.items())
        else:
            fine = len(set(seen.values())) == 1
        if not fine:
            found.append(f"{name}: {seen}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems(read(Path(sys.argv[1])))) or None)
