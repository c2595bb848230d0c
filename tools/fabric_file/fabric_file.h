/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The fabric file: YAML or JSON that describes devices. See softhca-fabric(5). */
#ifndef TOOLS_FABRIC_FILE_FABRIC_FILE_H
#define TOOLS_FABRIC_FILE_FABRIC_FILE_H

#include "model/model.h"

#include <stdio.h>

#define FABRIC_FILE_VERSION 1

/* Takes one message. It may quote any bytes of the file, so escape it for a terminal. */
typedef void fabric_file_say(const char *message);

/* They return 0 or a negative errno, and the caller frees *contents either way. */
int fabric_file_load(const char *path, char **contents, size_t *size, fabric_file_say *say);
int fabric_file_load_fd(int fd, const char *name, char **contents, size_t *size,
			fabric_file_say *say);

/*
 * Gives a complete fabric, to be freed with model_fabric_free(). Returns 0 or a negative errno.
 * Each mistake and each warning is said, in the file's order, with the file, line and column.
 */
int fabric_file_parse(const char *name, const void *contents, size_t size,
		      struct model_fabric *fabric, fabric_file_say *say);

struct fabric_shape {
	uint32_t copies; /* of each listed device */
	bool roce;	 /* a port that does not say is Ethernet */
};

/* The same for a profile, whose devices have no name, GUID or address that copies would share. */
int fabric_file_parse_shaped(const char *name, const void *contents, size_t size,
			     struct fabric_shape shape, struct model_fabric *fabric,
			     fabric_file_say *say);

/* Writes a complete fabric, leaving out most defaults. Returns 0 or a negative errno. */
int fabric_file_write(FILE *stream, const struct model_fabric *fabric);

#endif
