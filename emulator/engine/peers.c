/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps the /proc/self/mem descriptors that other processes handed over. */
#include "engine/views.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

/* The program's descriptors are its own: past this share, the supervisor does the copying. */
#define DESCRIPTOR_SHARE 4

static struct peer *peers;
static uint32_t slots_used;
static uint32_t open_count;

int peers_init(void)
{
	if (!peers)
		peers = local_reserve(MAX_PROCESSES * sizeof(*peers));
	return peers ? 0 : -ENOMEM;
}

static void wait_for_users(struct peer *peer)
{
	while (atomic_load(&peer->users))
		sched_yield();
}

static void close_peer(struct peer *peer)
{
	/* Pairs with peer_get(), which counts itself before it reads the id. */
	atomic_store(&peer->id, 0);
	wait_for_users(peer);
	local.host->close_fd(peer->memory_fd);
	open_count--;
}

void peers_trim(void)
{
	for (uint32_t i = 0; i < slots_used; i++)
		if (peers[i].id && !process_alive(peers[i].id))
			close_peer(&peers[i]);
}

void peers_forget(void)
{
	for (uint32_t i = 0; i < slots_used; i++) {
		peers[i].users = 0;
		if (peers[i].id)
			close_peer(&peers[i]);
	}
}

void engine_move_fd(int old_fd, int new_fd)
{
	for (uint32_t i = 0; peers && i < MAX_PROCESSES; i++) {
		int expected = old_fd;

		if (peers[i].id &&
		    atomic_compare_exchange_strong(&peers[i].memory_fd, &expected, new_fd))
			wait_for_users(&peers[i]);
	}
}

static bool may_open_another(void)
{
	struct rlimit limit;

	return local.is_supervisor || getrlimit(RLIMIT_NOFILE, &limit) ||
	       open_count < limit.rlim_cur / DESCRIPTOR_SHARE;
}

static int visible_pid(const struct process_entry *process)
{
	const struct process_entry *self = ENTRY(processes, local.self);

	if (local.avoid_process_vm || !process->canary || !process->pid_namespace)
		return 0;
	return process->pid_namespace == self->pid_namespace ? (int)process->pid : 0;
}

static bool open_peer(struct peer *peer, uint32_t id)
{
	const struct process_entry *process = ENTRY(processes, id);
	int fd;

	if (peer->id == id)
		return true;
	peers_trim();
	if (!process_alive(id) || !may_open_another())
		return false;
	/* Read before the supervisor confirms that the process lives, and so still its own. */
	peer->pid = visible_pid(process);
	peer->canary = process->canary;
	fd = local.host->open_peer(CONTROL_PEER_MEMORY, id);
	if (fd < 0)
		return false;
	peer->memory_fd = fd;
	open_count++;
	if (slots_used <= id % MAX_PROCESSES)
		slots_used = id % MAX_PROCESSES + 1;
	atomic_store(&peer->id, id);
	return true;
}

struct peer *peer_get(uint32_t process)
{
	struct peer *peer = &peers[process % MAX_PROCESSES];
	bool opened;

	if (!process_alive(process))
		return NULL;
	atomic_fetch_add(&peer->users, 1);
	if (atomic_load(&peer->id) == process)
		return peer;
	peer_put(peer);

	pthread_mutex_lock(&local.views_mutex);
	opened = open_peer(peer, process);
	if (opened)
		atomic_fetch_add(&peer->users, 1);
	pthread_mutex_unlock(&local.views_mutex);
	return opened ? peer : NULL;
}

void peer_put(struct peer *peer)
{
	atomic_fetch_sub_explicit(&peer->users, 1, memory_order_release);
}
