/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A folder of the tree that is being captured, and the warnings about its files. */
#ifndef TOOLS_CAPTURE_FOLDER_H
#define TOOLS_CAPTURE_FOLDER_H

#include "fabric_file/keys.h"

#include <limits.h>

#define FILE_TEXT_SIZE 1024

struct folder {
	char path[PATH_MAX];
};

enum presence {
	EXPECTED, /* the kernel gives every device this file */
	OPTIONAL, /* only some drivers do, so its absence is no oddity */
};

__attribute__((format(printf, 2, 3))) struct folder subfolder(const char *parent,
							      const char *format, ...);

__attribute__((format(printf, 3, 4))) void warn_of(const struct folder *folder, const char *file,
						   const char *format, ...);

/*
 * Each of these returns false if it leaves the result alone. It has then warned, unless an
 * optional file is absent; "instead" ends the warning, as in "using the default".
 */
bool read_file(const struct folder *folder, const char *file, enum presence presence,
	       const char *instead, char text[FILE_TEXT_SIZE]);

/* Also as in "4: ACTIVE". */
bool read_number(const struct folder *folder, const char *file, enum presence presence,
		 uint64_t max, uint64_t *value);

/* Takes the file's text as the fabric file would take it for the key. */
bool read_key(const struct folder *folder, const char *file, enum presence presence,
	      const struct key *key, void *target);

/* Free text, made fit for a fabric file. It is left empty if the file can't be read. */
void read_text(const struct folder *folder, const char *file, enum presence presence, char *text,
	       size_t size);

/* Cuts text to size and replaces what isn't printable. Returns whether it had to. */
bool make_printable(char *text, size_t size);

/*
 * Marks the numbers below count that name entries of the folder. Returns one more than the
 * highest number there, marked or not, or a negative errno.
 */
long list_numbers(const struct folder *folder, bool *present, size_t count);

#endif
