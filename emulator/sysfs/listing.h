/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Folders, files and links as they should be, in the order in which to make them. */
#ifndef EMULATOR_SYSFS_LISTING_H
#define EMULATOR_SYSFS_LISTING_H

#include <stdbool.h>
#include <stddef.h>

#define LISTING_PATH_SIZE 256
#define LISTING_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

enum entry_kind {
	ENTRY_FOLDER,
	ENTRY_FILE,
	ENTRY_LINK,
};

struct listing_entry {
	enum entry_kind kind;
	char *path;	     /* below the runtime folder */
	const char *content; /* in the same allocation, with a NUL after it */
	size_t size;
};

/* Zeroed, it is empty. Adding never fails on the spot: error keeps the first negative errno. */
struct listing {
	struct listing_entry *entries;
	size_t count, capacity;
	int error;
	const char *view;		/* the folder in which the next paths start */
	char folder[LISTING_PATH_SIZE]; /* where the next files and links go */
};

void listing_free(struct listing *listing);

/* Both choose the folder for what follows; the first takes it to exist. */
LISTING_PRINTF(2) void enter_folder(struct listing *listing, const char *format, ...);
LISTING_PRINTF(2) void add_folder(struct listing *listing, const char *format, ...);

/* A file of text, to which a newline is added. */
LISTING_PRINTF(3) void add_file(struct listing *listing, const char *name, const char *format, ...);
void add_bytes(struct listing *listing, const char *name, const void *bytes, size_t size);

/* The target is a path in the view. The link holds the way there, as sysfs would spell it. */
LISTING_PRINTF(3) void add_link(struct listing *listing, const char *name, const char *format, ...);

#endif
