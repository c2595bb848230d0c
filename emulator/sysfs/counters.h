/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's names for what a port counts. */
#ifndef EMULATOR_SYSFS_COUNTERS_H
#define EMULATOR_SYSFS_COUNTERS_H

#include "uverbs/uverbs.h"

struct hw_counter {
	const char *name;
	enum port_counter source;
};

/* A NULL name ends it. */
extern const struct hw_counter hw_counters[];

#endif
