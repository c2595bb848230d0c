/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which regions this process has lately copied to or from, again and again, without a fault. */
#include "engine/memory.h"

#include <errno.h>
#include <time.h>

#define HOT_AFTER_COPIES 64
/* In heat_clock()'s ticks of about a millisecond. It outlasts the coarse clock's longest step. */
#define COLD_AFTER_TICKS 16

union heat {
	struct {
		uint32_t region : ID_BITS;
		uint32_t copies : 8;
		uint32_t last_use;
	};
	uint64_t word;
};

static _Atomic uint64_t *heats;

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

static _Atomic uint64_t *heat_slot(const struct key_entry *region)
{
	return &heats[region - local.tables->keys];
}

static union heat heat_at(const struct key_entry *region, uint32_t now)
{
	union heat heat = { .word = load_relaxed(heat_slot(region)) };
	uint32_t id = load_relaxed(&region->id);

	if (heat.region != id || (int32_t)(now - heat.last_use) > COLD_AFTER_TICKS)
		return (union heat){ .region = id, .last_use = now };
	return heat;
}

bool heat_is_hot(const struct key_entry *region, uint32_t now)
{
	union heat heat = heat_at(region, now);

	if (heat.copies < HOT_AFTER_COPIES)
		return false;
	if (heat.last_use != now) {
		heat.last_use = now;
		store_relaxed(heat_slot(region), heat.word);
	}
	return true;
}

void heat_add(const struct key_entry *region)
{
	uint32_t now = heat_clock();
	union heat heat = heat_at(region, now);

	/* A program may unmap on-demand pages whenever it likes. */
	if (heat.copies == HOT_AFTER_COPIES || region->access & IBV_ACCESS_ON_DEMAND)
		return;
	heat.copies++;
	heat.last_use = now;
	store_relaxed(heat_slot(region), heat.word);
}

void heat_reset(const struct key_entry *region)
{
	store_relaxed(heat_slot(region), 0);
}
