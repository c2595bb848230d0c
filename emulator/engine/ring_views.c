/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Maps the windows of contexts' files that rings lie in. */
#include "engine/views.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define BUCKETS 256

struct window {
	struct window *next;
	uint32_t context;
	uint64_t offset, size;
	uint8_t *memory;
};

struct ring_views *ring_views;
static struct window *windows[BUCKETS];

int ring_views_init(void)
{
	if (!ring_views)
		ring_views = local_reserve(sizeof(*ring_views));
	return ring_views ? 0 : -ENOMEM;
}

/* A context ends only after its objects, so nobody can be using these. */
void ring_views_trim(void)
{
	for (size_t i = 0; i < BUCKETS; i++) {
		struct window **link = &windows[i];

		while (*link) {
			struct window *window = *link;

			if (ENTRY(contexts, window->context)->id == window->context) {
				link = &window->next;
				continue;
			}
			*link = window->next;
			munmap(window->memory, window->size);
			free(window);
		}
	}
}

static uint8_t *map_window(const struct window *window)
{
	int fd = local.host->open_peer(CONTROL_PEER_RINGS, window->context);
	void *memory;

	if (fd < 0)
		return NULL;
	memory = mmap(NULL, window->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		      (off_t)window->offset);
	local.host->close_fd(fd);
	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, window->size, MADV_DONTDUMP);
	return memory;
}

static struct window *find_window(const struct ring *ring)
{
	uint64_t start = ring->offset & ~(RING_WINDOW_SIZE - 1);
	uint64_t end = (ring->offset + ring->size + RING_WINDOW_SIZE - 1) & ~(RING_WINDOW_SIZE - 1);
	struct window **bucket = &windows[(ring->context + start / RING_WINDOW_SIZE) % BUCKETS];
	struct window *window;

	for (window = *bucket; window; window = window->next)
		if (window->context == ring->context && window->offset == start &&
		    window->size == end - start)
			return window;

	ring_views_trim();
	window = malloc(sizeof(*window));
	if (!window)
		return NULL;
	*window = (struct window){ *bucket, ring->context, start, end - start, NULL };
	window->memory = map_window(window);
	if (!window->memory) {
		free(window);
		return NULL;
	}
	*bucket = window;
	return window;
}

struct softhca_ring *ring_map(const struct ring *ring)
{
	struct window *window;
	uint8_t *memory = NULL;

	if (!ring->serial)
		return NULL;
	pthread_mutex_lock(&local.views_mutex);
	window = find_window(ring);
	if (window)
		memory = window->memory + (ring->offset - window->offset);
	pthread_mutex_unlock(&local.views_mutex);
	return (struct softhca_ring *)memory;
}
