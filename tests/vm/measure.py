# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Stock perftest in the guest: both providers on the kernel, and ours on the emulator."""

import os
import statistics

from guest import IPV4_GID, OURS, STOCK, meet
from harness import SOFTHCA

ROUNDS = 5
ON_KERNEL = ("-d", "rxe0", "-x", IPV4_GID)
SETUPS = {
    "stock on the kernel": (STOCK, ON_KERNEL),
    "ours on the kernel": (OURS, ON_KERNEL),
    "ours on the emulator": ((SOFTHCA, "run", "-n", "measure", "--roce", "--"), ()),
}
MEASURES = {
    "`ib_send_lat`, 8 B, µs": "ib_send_lat -s 8 -n 1000 --output=latency",
    "`ib_write_lat`, 8 B, µs": "ib_write_lat -s 8 -n 1000 --output=latency",
    "`ib_read_lat`, 8 B, µs": "ib_read_lat -s 8 -n 1000 --output=latency",
    "`ib_write_bw`, 64 B, Mmsg/s": "ib_write_bw -s 64 -n 5000 -N --output=message_rate",
    "`ib_write_bw`, 1 MiB, MiB/s": "ib_write_bw -s 1048576 -n 10 -N --output=bandwidth",
}


def measure(command, prefix, options):
    side = (*prefix, *command.split(), "-F", *options)
    return float(meet(side, side).split()[-1])


def main():
    print(f"Linux {os.uname().release}; median (range) of {ROUNDS} runs, taken in turn\n")
    print("| Measure | " + " | ".join(SETUPS) + " |")
    print("|---" * (len(SETUPS) + 1) + "|")
    for title, command in MEASURES.items():
        rounds = [[measure(command, *setup) for setup in SETUPS.values()] for _ in range(ROUNDS)]
        cells = (
            f"{statistics.median(values):.4g} ({min(values):.4g}-{max(values):.4g})"
            for values in zip(*rounds, strict=True)
        )
        print(f"| {title} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
