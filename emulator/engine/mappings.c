/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Maps other processes' regions here too, where their owners mapped them shared. */
#include "engine/views.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_MAPPINGS 1024

struct mapping {
	_Atomic uint32_t serial; /* stored last; 0 in a free slot */
	uint32_t region;
	uint8_t *first_byte; /* NULL if mapping failed, which is not tried again */
	void *memory;
	size_t size; /* 0 for a System V segment */
};

static struct mapping *mappings;

int mappings_init(void)
{
	if (!mappings)
		mappings = local_reserve(MAX_MAPPINGS * sizeof(*mappings));
	return mappings ? 0 : -ENOMEM;
}

/* A region keeps its id and serial until every copy that uses it has ended. */
static void unmap_if_stale(struct mapping *mapping)
{
	const struct key_entry *region = ENTRY(keys, mapping->region);

	if (!mapping->serial ||
	    (region->id == mapping->region && region->region.backing_serial == mapping->serial))
		return;
	mapping->serial = 0;
	if (mapping->first_byte && mapping->size)
		munmap(mapping->memory, mapping->size);
	else if (mapping->first_byte)
		shmdt(mapping->memory);
}

void mappings_trim(void)
{
	for (size_t i = 0; i < MAX_MAPPINGS; i++)
		unmap_if_stale(&mappings[i]);
}

static void map_file(struct mapping *mapping, const struct key_entry *region, bool writable)
{
	int fd = local.host->open_peer(CONTROL_PEER_MAPPING, region->id);
	uint64_t unit = (uint64_t)sysconf(_SC_PAGESIZE);
	struct statfs system;
	uint64_t skip;

	if (fd < 0)
		return;
	/* Huge pages map only whole. */
	if (!syscall(SYS_fstatfs, fd, &system) && system.f_bsize > 0 &&
	    (uint64_t)system.f_bsize % unit == 0)
		unit = (uint64_t)system.f_bsize;
	skip = region->region.backing_offset % unit;
	mapping->size = (skip + region->length + unit - 1) / unit * unit;
	mapping->memory = mmap(NULL, mapping->size, PROT_READ | (writable ? PROT_WRITE : 0),
			       MAP_SHARED, fd, (off_t)(region->region.backing_offset - skip));
	local.host->close_fd(fd);
	if (mapping->memory != MAP_FAILED)
		mapping->first_byte = (uint8_t *)mapping->memory + skip;
}

static void attach_segment(struct mapping *mapping, const struct key_entry *region, bool writable)
{
	uint64_t namespace = ENTRY(processes, region->region.process)->ipc_namespace;

	if (!namespace || namespace != ENTRY(processes, local.self)->ipc_namespace)
		return;
	mapping->size = 0;
	mapping->memory = shmat((int)region->region.sysv_id, NULL, writable ? 0 : SHM_RDONLY);
	if (mapping->memory != MAP_FAILED)
		mapping->first_byte = (uint8_t *)mapping->memory + region->region.backing_offset;
}

static void map_region(struct mapping *mapping, const struct key_entry *region)
{
	bool writable = region->access & IBV_ACCESS_LOCAL_WRITE;

	mappings_trim();
	if (mapping->serial)
		return;
	mapping->region = region->id;
	mapping->first_byte = NULL;
	if (region->backing == BACKING_FILE)
		map_file(mapping, region, writable);
	else
		attach_segment(mapping, region, writable);
	atomic_store(&mapping->serial, region->region.backing_serial);
}

uint8_t *mapping_of(const struct key_entry *region)
{
	struct mapping *mapping = &mappings[load_relaxed(&region->id) % MAX_MAPPINGS];
	uint32_t serial = region->region.backing_serial;

	if (atomic_load(&mapping->serial) != serial) {
		pthread_mutex_lock(&local.views_mutex);
		unmap_if_stale(mapping);
		if (!mapping->serial)
			map_region(mapping, region);
		pthread_mutex_unlock(&local.views_mutex);
		if (atomic_load(&mapping->serial) != serial)
			return NULL;
	}
	return mapping->first_byte;
}
