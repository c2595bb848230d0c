/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The strikes that a worker deals itself, from a second thread, while the first is at work. */
#include "swarm.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WATCH_MS 10

static struct board *board;

/* Maps fresh pages where the worker had its arena. Its peers' bytes must not reach them. */
static int watch_arena(void *arena, int placement)
{
	if (mmap(arena, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | placement,
		 -1, 0) != arena)
		return 0; /* by rare chance, the new program has something else there */
	sleep_ms(WATCH_MS);
	REQUIRE(all_bytes_are(arena, ARENA_SIZE, 0), "bytes landed in a worker's successor");
	return 0;
}

int run_bystander(void *arena)
{
	return watch_arena(arena, MAP_FIXED_NOREPLACE);
}

static void become_bystander(void *arena)
{
	char address[32];

	snprintf(address, sizeof(address), "%p", arena);
	execl("/proc/self/exe", "stress_swarm", BYSTANDER_ARGUMENT, address, NULL);
	DIE("exec: %m");
}

static void fork_and_exit(void *arena, bool parent_exits)
{
	pid_t child = fork();
	int status;

	REQUIRE(child >= 0, "fork: %m");
	if (!child)
		exit(watch_arena(arena, MAP_FIXED)); /* with every library's exit handlers */
	if (parent_exits)
		_exit(0);
	REQUIRE(waitpid(child, &status, 0) == child && !status, "a worker's child failed");
	board->strike = STRIKE_KINDS;
}

static void *obey(void *arena)
{
	sigset_t signals;
	int number;

	sigemptyset(&signals);
	sigaddset(&signals, SIGNAL_STRIKE);
	while (!sigwait(&signals, &number)) {
		if (board->strike == STRIKE_EXEC)
			become_bystander(arena);
		fork_and_exit(arena, board->strike == STRIKE_PARENT_EXITS);
	}
	DIE("sigwait failed");
}

void await_strikes(struct board *shared_board, void *arena)
{
	pthread_t thread;

	board = shared_board;
	MUST(pthread_create(&thread, NULL, obey, arena));
	MUST(pthread_detach(thread));
}
