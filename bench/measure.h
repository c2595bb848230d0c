/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The main function and the stopwatch of every benchmark program. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "rig/base.h"
#include "rig/crew.h"

struct benchmark {
	const char *name;
	unsigned int processes;
	/* Rank 0 measures. The others are ended when it has printed its figure. */
	crew_work *run;
};

/*
 * PROGRAM NAME [STEPS]. Rank r is pinned to the r-th CPU that the program may use. With STEPS it
 * takes just that many steps, so that their system calls can be counted.
 */
int benchmark_main(int argc, char **argv, const struct benchmark *benchmarks, size_t count);

/* These print the median over many short batches of steps. */
_Noreturn void report_hop_microseconds(void (*round_trip)(void));
_Noreturn void report_per_second(void (*step)(void), double amount_per_step);

/* Private pages that are all in memory, so that none is the shared page of zeros. */
void *map_filled(size_t size);

#endif
