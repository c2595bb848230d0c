/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The fabric file: YAML or JSON that describes devices. See softhca-fabric(5). */
#ifndef TOOLS_FABRIC_FILE_FABRIC_FILE_H
#define TOOLS_FABRIC_FILE_FABRIC_FILE_H

#include "model/model.h"

/*
 * Gives a complete fabric, to be freed with model_fabric_free(). Returns 0, or a negative errno
 * with one line in error that names the file and, for a mistake in it, the line and column.
 */
int fabric_file_read(const char *path, struct model_fabric *fabric, char *error, size_t error_size);

#endif
