/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "measure.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BATCHES 41
#define BATCH_SECONDS 0.001

static const struct benchmark *chosen;
static uint64_t fixed_steps;

static void pin(unsigned int rank)
{
	cpu_set_t allowed, one;
	unsigned int seen = 0;

	MUST(sched_getaffinity(0, sizeof(allowed), &allowed));
	CPU_ZERO(&one);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && seen++ == rank)
			CPU_SET(cpu, &one);
	REQUIRE(CPU_COUNT(&one), "each process needs a CPU of its own");
	MUST(sched_setaffinity(0, sizeof(one), &one));
}

static void run_pinned(const struct crew *crew)
{
	pin(crew->rank);
	chosen->run(crew);
}

int benchmark_main(int argc, char **argv, const struct benchmark *benchmarks, size_t count)
{
	REQUIRE(argc == 2 || argc == 3, "usage: %s NAME [STEPS]", argv[0]);
	for (size_t i = 0; i < count; i++)
		if (!strcmp(argv[1], benchmarks[i].name))
			chosen = &benchmarks[i];
	REQUIRE(chosen, "there is no benchmark '%s'", argv[1]);
	fixed_steps = argc == 3 ? parse_number(argv[2]) : 0;
	crew_run(chosen->processes, CREW_ENDS_WITH_RANK_0, run_pinned);
	return 0;
}

static double seconds_per_step(void (*step)(void), uint64_t steps)
{
	double start = seconds_now();

	for (uint64_t i = 0; i < steps; i++)
		step();
	return (seconds_now() - start) / (double)steps;
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median_seconds(void (*step)(void))
{
	double batches[BATCHES];
	uint64_t steps = 1;

	if (fixed_steps)
		return seconds_per_step(step, fixed_steps);
	/* Each batch sizes the next, and the median discards those that were warming up. */
	for (int i = 0; i < BATCHES; i++) {
		batches[i] = seconds_per_step(step, steps);
		steps = 1 + (uint64_t)(BATCH_SECONDS / batches[i]);
	}
	qsort(batches, BATCHES, sizeof(batches[0]), compare_doubles);
	return batches[BATCHES / 2];
}

static _Noreturn void report(double figure)
{
	dprintf(STDOUT_FILENO, "%g\n", figure);
	_exit(0);
}

void report_hop_microseconds(void (*round_trip)(void))
{
	report(median_seconds(round_trip) / 2 * 1e6);
}

void report_per_second(void (*step)(void), double amount_per_step)
{
	report(amount_per_step / median_seconds(step));
}

void *map_filled(size_t size)
{
	void *pages = map_private(size);

	pattern_fill(pages, size, size);
	return pages;
}
