/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the engine knows of the process that it runs in. */
#ifndef EMULATOR_ENGINE_LOCAL_H
#define EMULATOR_ENGINE_LOCAL_H

#include "engine/engine.h"

#include <pthread.h>

/* The express path inlines all that it calls but these. */
#define RARE __attribute__((noinline))

/* No process gets this id, since ids have 24 bits. */
#define SUPERVISOR_ID UINT32_C(0x1000000)

struct engine_local {
	struct tables *tables;
	uint32_t self;
	bool is_supervisor;
	bool avoid_process_vm;
	const struct engine_host *host;
	pthread_mutex_t views_mutex; /* for mapping or opening what belongs to another process */
};

extern struct engine_local local __attribute__((visibility("hidden")));

/* Zeroed memory that costs nothing until it is touched. NULL on failure. */
void *local_reserve(size_t size);

#endif
