/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The emulated device's clock is CLOCK_MONOTONIC, in nanoseconds. */
#ifndef SOFTHCA_CLOCK_H
#define SOFTHCA_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t softhca_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

#endif
