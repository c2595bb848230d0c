/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "name_map.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair {
	char *name;
	uint32_t value;
};

static int compare_pairs(const void *a, const void *b)
{
	return strcmp(((const struct pair *)a)->name, ((const struct pair *)b)->name);
}

static void free_pair(void *pair)
{
	free(((struct pair *)pair)->name);
	free(pair);
}

uint32_t *name_map_entry(struct name_map *map, const char *format, ...)
{
	struct pair *pair = calloc(1, sizeof(*pair)), **found;
	va_list args;
	int length;

	if (!pair)
		return NULL;
	va_start(args, format);
	length = vasprintf(&pair->name, format, args);
	va_end(args);
	if (length < 0) {
		free(pair);
		return NULL;
	}
	found = tsearch(pair, &map->root, compare_pairs);
	if (found && *found == pair)
		map->count++;
	else
		free_pair(pair);
	return found ? &(*found)->value : NULL;
}

void name_map_free(struct name_map *map)
{
	tdestroy(map->root, free_pair);
	*map = (struct name_map){ 0 };
}
