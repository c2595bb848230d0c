/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One line of "softhca watch". */
#ifndef TOOLS_INFO_EVENT_H
#define TOOLS_INFO_EVENT_H

#include <stdbool.h>
#include <stdint.h>

struct event {
	const char *name;
	uint32_t port; /* 0 for the whole device */
	bool has_speed;
	uint64_t speed;		   /* in 100 Mb/s */
	const uint64_t *old_speed; /* NULL unless the event is its change */
};

/* Prints it with the time of day, and flushes. */
void event_print(const char *device, const struct event *event, bool json);

#endif
