/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Workers that keep connecting to each other and checking their traffic, while a coordinator
 * strikes them down. They meet on a board in shared memory that has no lock for a victim to hold.
 */
#ifndef SWARM_SWARM_H
#define SWARM_SWARM_H

#include "rig/nic.h"

#include <signal.h>
#include <stdatomic.h>

/* Workers 0 to 2 talk to each other, and so do 3 and 4. */
#define WORKERS 5

static inline bool are_peers(unsigned int a, unsigned int b)
{
	return a != b && (a < 3) == (b < 3);
}

enum strike {
	STRIKE_KILL,
	STRIKE_EXEC,
	STRIKE_CHILD_EXITS,  /* it forks, and the child exits */
	STRIKE_PARENT_EXITS, /* it forks and exits, as a daemon does */
	STRIKE_STOP,
	STRIKE_FLAP, /* the port goes down and up */
	STRIKE_KINDS,
};

/* Tells a worker to do to itself what board->strike says. */
#define SIGNAL_STRIKE SIGUSR1

/* A connection on which one worker sends requests to another. */
struct lane {
	/* A ticket, which is also the PSN, above a QP number. The answer repeats the ticket. */
	_Atomic uint64_t call, answer;
	_Atomic uint32_t rkey;
	/* Those on which a burst of traffic was verified. */
	_Atomic uint64_t connections;
};

struct board {
	struct lane lanes[WORKERS][WORKERS]; /* by requester and responder */
	/* Odd while a strike gives that worker's connections a reason to fail. */
	_Atomic uint32_t trouble[WORKERS];
	_Atomic uint32_t last_ticket;
	_Atomic uint32_t strike;
	_Atomic uint64_t bursts, failures;
	_Atomic bool finished;
};

/* Each worker has its arena at the same address, so that bytes sent astray would land. */
#define ARENA_SIZE (8 * MIB)

/* Returns once board->finished is set. */
void run_worker(struct board *shared_board, unsigned int number, void *memory, uint64_t seed);

/* Starts the thread that obeys SIGNAL_STRIKE, which the caller has blocked. */
void await_strikes(struct board *shared_board, void *arena);

/* What a worker becomes by exec, when started with this first argument and the arena's address. */
#define BYSTANDER_ARGUMENT "bystander"
int run_bystander(void *arena);

#endif
