/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which regions this process has lately copied to or from, again and again, without a fault. */
#include "engine/memory.h"

#include <errno.h>
#include <time.h>

#define HOT_AFTER_COPIES 64
/* In heat_clock()'s ticks of about a millisecond. It outlasts a wait for a busy CPU. */
#define COLD_AFTER_TICKS 128

/* Each member is read alone, and a torn reading only makes a region cold a little early or late. */
struct heat {
	_Atomic uint32_t region_and_copies; /* the count is the low byte */
	_Atomic uint32_t last_use;
};

static struct heat *heats;

int heat_init(void)
{
	if (!heats)
		heats = local_reserve(MODEL_MAX_KEYS * sizeof(*heats));
	return heats ? 0 : -ENOMEM;
}

uint32_t heat_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint32_t)now.tv_sec << 10 | (uint32_t)now.tv_nsec / (1000000000 / 1024 + 1);
}

static struct heat *heat_of(uint32_t region)
{
	return &heats[region % MODEL_MAX_KEYS];
}

static bool is_recent(const struct heat *heat, uint32_t now)
{
	return (int32_t)(now - load_relaxed(&heat->last_use)) <= COLD_AFTER_TICKS;
}

bool heat_is_hot(const struct key_entry *region, uint32_t now)
{
	uint32_t id = load_relaxed(&region->id);
	struct heat *heat = heat_of(id);

	if (load_relaxed(&heat->region_and_copies) != (id << 8 | HOT_AFTER_COPIES))
		return false;
	if (load_relaxed(&heat->last_use) == now)
		return true;
	if (!is_recent(heat, now))
		return false;
	store_relaxed(&heat->last_use, now);
	return true;
}

void heat_add(const struct key_entry *region)
{
	uint32_t id = load_relaxed(&region->id);
	struct heat *heat = heat_of(id);
	uint32_t word = load_relaxed(&heat->region_and_copies);
	uint32_t now = heat_clock();

	/* A program may unmap on-demand pages whenever it likes. */
	if (region->access & IBV_ACCESS_ON_DEMAND)
		return;
	if (word >> 8 != id || !is_recent(heat, now))
		word = id << 8;
	store_relaxed(&heat->region_and_copies, word + ((uint8_t)word < HOT_AFTER_COPIES));
	store_relaxed(&heat->last_use, now);
}

void heat_reset(const struct key_entry *region)
{
	store_relaxed(&heat_of(load_relaxed(&region->id))->region_and_copies, 0);
}
