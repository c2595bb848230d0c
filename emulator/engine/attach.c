/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Joining a fabric, leaving the parent's place in it after a fork, and the memory that it takes. */
#include "engine/connection.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Addresses that neither the kernel nor the sanitizers hand out by themselves on 64-bit Linux. */
#define CANARY_BASE (UINT64_C(0x40) << 40)
#define CANARY_RANGE (UINT64_C(0x10) << 40)
#define MAP_LOCK_TRIES 64

struct engine_local local = { .map_mutex = PTHREAD_MUTEX_INITIALIZER };

bool map_lock(void)
{
	for (unsigned int i = 0; i < MAP_LOCK_TRIES; i++) {
		if (!pthread_mutex_trylock(&local.map_mutex))
			return true;
		sched_yield();
	}
	return false;
}

void map_unlock(void)
{
	pthread_mutex_unlock(&local.map_mutex);
}

/* Under MCL_FUTURE every new mapping is locked, but one that grows keeps its state. */
void *map_sparse(size_t size, int flags, int fd, uint64_t offset)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
	void *memory;

	if (page == MAP_FAILED)
		return NULL;
	syscall(SYS_munlock, page, 1);
	memory = mremap(page, 1, size, MREMAP_MAYMOVE);
	if (memory == MAP_FAILED) {
		munmap(page, 1);
		return NULL;
	}
	/* A core dump or a huge page would give untouched pages their frames. */
	madvise(memory, size, MADV_DONTDUMP);
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

void *engine_reserve(size_t size)
{
	return map_sparse(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool engine_is_mapped(void)
{
	return local.tables;
}

bool engine_reserved(uintptr_t address)
{
	return address == (uintptr_t)local.caches;
}

bool engine_maps_files(void)
{
	return local.tables && local.tables->mapped_files;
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

static int map_later_file(const struct engine_ops *ops, char *tables, struct tables_extent extent,
			  uint64_t at)
{
	size_t size = MIN(extent.file_size, extent.size - at);
	int fd = ops->borrow_fd(CONTROL_BORROW_TABLES, at / extent.file_size);
	void *part;

	if (fd < 0)
		return fd;
	part = map_sparse(size, MAP_SHARED, fd, 0);
	ops->close_fd(fd);
	if (part &&
	    mremap(part, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, tables + at) != MAP_FAILED)
		return 0;
	if (part)
		munmap(part, size);
	return -ENOMEM;
}

/* The first file's mapping reserves the room for the others. */
static int start(const struct engine_ops *ops, int tables_fd)
{
	struct tables_extent extent;
	void *tables;

	if (syscall(SYS_pread64, tables_fd, &extent, sizeof(extent),
		    offsetof(struct tables, extent)) != sizeof(extent))
		return -EIO;
	if (!local.caches)
		local.caches = engine_reserve(sizeof(*local.caches));
	tables = local.caches ? map_sparse(extent.size, MAP_SHARED, tables_fd, 0) : NULL;
	if (!tables)
		return -ENOMEM;
	for (uint64_t at = extent.file_size; at < extent.size; at += extent.file_size) {
		int error = map_later_file(ops, tables, extent, at);

		if (error) {
			munmap(tables, extent.size);
			return error;
		}
	}
	threads_init();
	/* A child that another thread forks meanwhile skips all this if it finds the tables. */
	order_stores();
	local.tables = tables;
	return 0;
}

int engine_attach(const struct engine_ops *ops, int tables_fd, uint32_t process)
{
	const char *copy = getenv("SOFTHCA_COPY");
	int error = local.tables ? 0 : start(ops, tables_fd);

	if (error)
		return error;
	local.ops = ops;
	local.process = process;
	local.is_supervisor = process == SUPERVISOR_ID;
	local.avoid_process_vm = copy && !strcmp(copy, "proc-mem");
	return 0;
}

void engine_forget_parent(void)
{
	pthread_mutex_init(&local.map_mutex, NULL);
	if (local.process)
		processes_forget();
	local.process = 0;
}

/* A preempted thread may still read what has ended since its locks were taken from it. */
bool may_unmap(void)
{
	uint32_t count = MIN(atomic_load(&local.tables->thread_count), MAX_THREADS);

	for (const struct thread *thread = local.tables->threads; count--; thread++)
		if (thread->process == local.process && is_preempted(thread) && thread->busy)
			return false;
	return true;
}

void engine_trim(void)
{
	static _Atomic uint32_t trimmed_at;
	uint32_t generation;

	if (!local.process)
		return;
	generation = local.tables->generation;
	if (generation == trimmed_at || !map_lock())
		return;
	if (may_unmap())
		trimmed_at = generation;
	rings_trim();
	processes_trim();
	mappings_trim();
	map_unlock();
}
