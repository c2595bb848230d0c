/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "rig/crew.h"

#include "rig/base.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct crew_board {
	pthread_barrier_t barrier;
	uint64_t values[];
};

pid_t fork_tied(void)
{
	pid_t child;

	fflush(stdout);
	child = fork();
	REQUIRE(child >= 0, "fork: %m");
	if (!child)
		MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

static pid_t reap_one(void)
{
	int status;
	pid_t member = wait(&status);

	REQUIRE(member > 0, "wait: %m");
	REQUIRE(WIFEXITED(status), "a member died of signal %d", WTERMSIG(status));
	if (WEXITSTATUS(status))
		_exit(WEXITSTATUS(status));
	return member;
}

static bool map_own_uid(uid_t uid)
{
	FILE *map = fopen("/proc/self/uid_map", "w");

	if (!map)
		return false;
	fprintf(map, "%u %u 1\n", uid, uid);
	return !fclose(map);
}

/* Returns in a new process, the first of its namespace. */
static void enter_pid_namespace(void)
{
	uid_t uid = geteuid();

	if (unshare(CLONE_NEWPID) && (unshare(CLONE_NEWUSER | CLONE_NEWPID) || !map_own_uid(uid))) {
		perror("no pid namespace can be made");
		_exit(EXIT_SKIPPED);
	}
	if (fork_tied()) {
		reap_one();
		_exit(0);
	}
	REQUIRE(getpid() == 1, "the namespace is not new");
}

void crew_run(unsigned int size, unsigned int flags, crew_work *work)
{
	size_t board_size = sizeof(struct crew_board) + size * sizeof(uint64_t);
	struct crew crew = { .size = size, .board = map_shared(board_size) };
	pthread_barrierattr_t shared;
	pid_t rank_0 = 0;

	MUST(pthread_barrierattr_init(&shared));
	MUST(pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED));
	MUST(pthread_barrier_init(&crew.board->barrier, &shared, size));
	for (crew.rank = 0; crew.rank < size; crew.rank++) {
		pid_t member = fork_tied();

		rank_0 = crew.rank ? rank_0 : member;
		if (member)
			continue;
		if (flags & CREW_PID_NAMESPACES)
			enter_pid_namespace();
		work(&crew);
		fflush(stdout);
		/* Members leave their objects for the device to release, as most programs do. */
		_exit(0);
	}
	for (unsigned int i = 0; i < size; i++)
		if (reap_one() == rank_0 && flags & CREW_ENDS_WITH_RANK_0)
			_exit(0);
	munmap(crew.board, board_size);
}

void crew_barrier(const struct crew *crew)
{
	pthread_barrier_wait(&crew->board->barrier);
}

static void exchange(const struct crew *crew, uint64_t mine, uint64_t *values, unsigned int first,
		     unsigned int count)
{
	crew->board->values[crew->rank] = mine;
	crew_barrier(crew);
	memcpy(values, crew->board->values + first, count * sizeof(*values));
	crew_barrier(crew);
}

void crew_gather(const struct crew *crew, uint64_t mine, uint64_t *all)
{
	exchange(crew, mine, all, 0, crew->size);
}

uint64_t crew_value_of(const struct crew *crew, unsigned int rank, uint64_t mine)
{
	uint64_t value;

	exchange(crew, mine, &value, rank, 1);
	return value;
}
