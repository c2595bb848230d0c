/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Numbers by name, for anchors and for finding what is named twice. */
#ifndef TOOLS_FABRIC_FILE_NAME_MAP_H
#define TOOLS_FABRIC_FILE_NAME_MAP_H

#include <stdint.h>

/* Starts zeroed. */
struct name_map {
	void *root;
	uint32_t count;
};

/* The number for the name that the format makes, which is 0 at first. NULL without memory. */
uint32_t *name_map_entry(struct name_map *map, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void name_map_free(struct name_map *map);

#endif
