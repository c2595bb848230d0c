/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Joining a fabric, and leaving the parent's place in it after a fork. */
#include "engine/memory.h"
#include "engine/views.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Addresses that neither the kernel nor the sanitizers hand out by themselves on 64-bit Linux. */
#define CANARY_BASE (UINT64_C(0x40) << 40)
#define CANARY_RANGE (UINT64_C(0x10) << 40)

struct engine_local local = { .views_mutex = PTHREAD_MUTEX_INITIALIZER };

void *local_reserve(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

uint64_t engine_map_canary(void)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t place;
	long page;

	if (syscall(SYS_getrandom, &place, sizeof(place), GRND_NONBLOCK) != sizeof(place))
		return 0;
	place = CANARY_BASE + (place % CANARY_RANGE & ~(page_size - 1));
	page = syscall(SYS_mmap, place, page_size, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == -1)
		return 0;
	syscall(SYS_madvise, page, page_size, MADV_DONTFORK);
	return (uint64_t)page;
}

static int map_tables(int fd)
{
	struct tables *tables;
	uint64_t size;

	if (syscall(SYS_pread64, fd, &size, sizeof(size), offsetof(struct tables, size)) !=
	    sizeof(size))
		return -EIO;
	tables = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (tables == MAP_FAILED)
		return -errno;
	/* A core dump would give every untouched page a frame. */
	madvise(tables, size, MADV_DONTDUMP);
	local.tables = tables;
	return 0;
}

int engine_attach(const struct engine_host *host, int tables_fd, uint32_t process)
{
	const char *copy = getenv("SOFTHCA_COPY");
	int error = local.tables ? 0 : map_tables(tables_fd);

	if (error)
		return error;
	if (ring_views_init() || peers_init() || mappings_init() || heat_init())
		return -ENOMEM;
	local.host = host;
	local.self = process;
	local.is_supervisor = process == SUPERVISOR_ID;
	local.avoid_process_vm = copy && !strcmp(copy, "proc-mem");
	return 0;
}

void engine_forget_parent(void)
{
	pthread_mutex_init(&local.views_mutex, NULL);
	if (local.self)
		peers_forget();
	local.self = 0;
}

void engine_trim(void)
{
	if (!local.self)
		return;
	pthread_mutex_lock(&local.views_mutex);
	ring_views_trim();
	peers_trim();
	mappings_trim();
	pthread_mutex_unlock(&local.views_mutex);
}
