/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * stress_swarm SEED STRIKES KIND...
 *
 * The coordinator. It deals STRIKES strikes, or goes on until SIGTERM if that is 0, and after each
 * waits until all traffic flows again. Worker 0 is never the victim: its pid is printed first, for
 * a soak to watch. A flap runs the softhca that is on the PATH.
 */
#include "swarm.h"

#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY WORKERS

static struct board *board;
static void *arena;
static pid_t workers[WORKERS];
static uint64_t random_state;
static volatile sig_atomic_t told_to_end;

static void start_worker(unsigned int number)
{
	uint64_t seed = random_next(&random_state);

	workers[number] = fork_tied();
	if (workers[number])
		return;
	await_strikes(board, arena);
	run_worker(board, number, arena, seed);
	_exit(0);
}

static int await_status(pid_t pid, int options)
{
	int status;
	pid_t got;

	AWAIT((got = waitpid(pid, &status, options | WNOHANG)), "process %d goes on", pid);
	REQUIRE(got > 0, "waitpid: %m");
	return status;
}

static void await_clean_exit(pid_t pid)
{
	int status = await_status(pid, 0);

	REQUIRE(!status, "a process ended with wait status %#x", status);
}

static void check_nobody_died(void)
{
	int status;

	REQUIRE(!waitpid(-1, &status, WNOHANG), "a worker ended with wait status %#x", status);
}

static bool has_connected(const struct lane *lane, uint64_t wanted)
{
	check_nobody_died();
	if (lane->connections < wanted)
		usleep(200);
	return lane->connections >= wanted;
}

/* Until every lane, but those of the absent worker and its peers, has seen a whole connection. */
static void await_traffic(unsigned int absent)
{
	uint64_t wanted[WORKERS][WORKERS];

	for (unsigned int i = 0; i < WORKERS * WORKERS; i++)
		wanted[i / WORKERS][i % WORKERS] =
			board->lanes[i / WORKERS][i % WORKERS].connections + 2;
	for (unsigned int i = 0; i < WORKERS * WORKERS; i++) {
		unsigned int from = i / WORKERS, to = i % WORKERS;
		bool excused = absent != NOBODY && (from == absent || are_peers(from, absent));

		if (are_peers(from, to) && !excused)
			AWAIT(has_connected(&board->lanes[from][to], wanted[from][to]),
			      "nothing flows from worker %u to %u", from, to);
	}
}

static void order_strike(unsigned int victim, enum strike strike)
{
	board->strike = strike;
	MUST(kill(workers[victim], SIGNAL_STRIKE));
}

static void end_worker(unsigned int victim, enum strike strike)
{
	board->trouble[victim]++;
	if (strike == STRIKE_KILL) {
		MUST(kill(workers[victim], SIGKILL));
		REQUIRE(await_status(workers[victim], 0) == SIGKILL, "a worker failed");
	} else {
		order_strike(victim, strike);
		await_clean_exit(workers[victim]);
	}
	if (strike == STRIKE_PARENT_EXITS)
		await_clean_exit(-1); /* the orphan */
	board->trouble[victim]++;
	start_worker(victim);
}

/* The child's exit gives no connection a reason to fail. */
static void let_child_exit(unsigned int victim)
{
	order_strike(victim, STRIKE_CHILD_EXITS);
	AWAIT((check_nobody_died(), board->strike != STRIKE_CHILD_EXITS), "a fork did not end");
}

static void mark_trouble(unsigned int victim)
{
	for (unsigned int i = 0; i < WORKERS; i++)
		if (victim == NOBODY || i == victim || are_peers(i, victim))
			board->trouble[i]++;
}

static void stop_worker(unsigned int victim)
{
	mark_trouble(victim);
	MUST(kill(workers[victim], SIGSTOP));
	REQUIRE(WIFSTOPPED(await_status(workers[victim], WUNTRACED)), "a worker failed");
	await_traffic(victim);
	MUST(kill(workers[victim], SIGCONT));
	mark_trouble(victim);
}

static void set_port(char *setting)
{
	char *arguments[] = { "softhca", "set", "softhca0/1", setting, NULL };
	pid_t child;

	MUST(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ));
	await_clean_exit(child);
}

static void flap_port(void)
{
	mark_trouble(NOBODY);
	set_port("state=down");
	sleep_ms(random_below(&random_state, 20));
	set_port("state=active");
	mark_trouble(NOBODY);
}

static void deal(enum strike strike)
{
	unsigned int victim = 1 + random_below(&random_state, WORKERS - 1);

	usleep(random_below(&random_state, 1000));
	if (strike == STRIKE_CHILD_EXITS)
		let_child_exit(victim);
	else if (strike == STRIKE_STOP)
		stop_worker(victim);
	else if (strike == STRIKE_FLAP)
		flap_port();
	else
		end_worker(victim, strike);
	await_traffic(NOBODY);
}

static enum strike parse_strike(const char *name)
{
	static const char *const names[STRIKE_KINDS] = {
		[STRIKE_KILL] = "kill",
		[STRIKE_EXEC] = "exec",
		[STRIKE_CHILD_EXITS] = "child-exits",
		[STRIKE_PARENT_EXITS] = "parent-exits",
		[STRIKE_STOP] = "stop",
		[STRIKE_FLAP] = "flap",
	};

	for (enum strike strike = 0; strike < STRIKE_KINDS; strike++)
		if (!strcmp(name, names[strike]))
			return strike;
	DIE("'%s' is no kind of strike", name);
}

static void note_sigterm(int number)
{
	told_to_end = number;
}

static void start_swarm(void)
{
	struct sigaction on_sigterm = { .sa_handler = note_sigterm, .sa_flags = SA_RESTART };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGNAL_STRIKE);
	MUST(sigprocmask(SIG_BLOCK, &signals, NULL));
	MUST(sigaction(SIGTERM, &on_sigterm, NULL));
	MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));
	board = map_shared(sizeof(*board));
	arena = map_private(ARENA_SIZE);
	for (unsigned int i = 0; i < WORKERS; i++)
		start_worker(i);
	await_traffic(NOBODY);
	printf("%d\n", workers[0]);
	fflush(stdout);
}

static void end_swarm(void)
{
	mark_trouble(NOBODY);
	board->finished = true;
	for (unsigned int i = 0; i < WORKERS; i++)
		await_clean_exit(workers[i]);
}

int main(int argc, char **argv)
{
	uint64_t wanted, dealt = 0;

	if (argc == 3 && !strcmp(argv[1], BYSTANDER_ARGUMENT))
		return run_bystander((void *)(uintptr_t)parse_number(argv[2]));
	REQUIRE(argc > 3, "usage: %s SEED STRIKES KIND...", argv[0]);
	random_state = parse_number(argv[1]);
	wanted = parse_number(argv[2]);
	start_swarm();
	for (; (!wanted || dealt < wanted) && !told_to_end; dealt++)
		deal(parse_strike(argv[3 + random_below(&random_state, argc - 3)]));
	end_swarm();
	printf("%" PRIu64 " strikes, %" PRIu64 " bursts verified, %" PRIu64 " connections lost\n",
	       dealt, (uint64_t)board->bursts, (uint64_t)board->failures);
	return 0;
}
