/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs one function in several processes, which can wait for each other and swap numbers. */
#ifndef RIG_CREW_H
#define RIG_CREW_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct crew {
	unsigned int rank;
	unsigned int size;
	struct crew_board *board;
};

enum crew_flags {
	/* Each member is process 1 of its own namespace. Skips where that is not permitted. */
	CREW_PID_NAMESPACES = 1 << 0,
	/* The whole program ends, with success, when rank 0 does. */
	CREW_ENDS_WITH_RANK_0 = 1 << 1,
};

typedef void crew_work(const struct crew *crew);

/* Returns once every member has returned. If one fails, so do the rest and the caller. */
void crew_run(unsigned int size, unsigned int flags, crew_work *work);

/* Sleeps until every member has called it. */
void crew_barrier(const struct crew *crew);

/* Every member calls these. all[r] becomes what rank r gave. */
void crew_gather(const struct crew *crew, uint64_t mine, uint64_t *all);
uint64_t crew_value_of(const struct crew *crew, unsigned int rank, uint64_t mine);

/* As fork(), but the child is killed when its parent ends. */
pid_t fork_tied(void);

#endif
