/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "saved_tree.h"

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char root[256];

void tree_create(void)
{
	const char *temporary = getenv("TMPDIR");

	snprintf(root, sizeof(root), "%s/softhca-tree-XXXXXX", temporary ? temporary : "/tmp");
	if (!mkdtemp(root) || setenv("SYSFS_PATH", root, 1))
		abort();
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void tree_remove(void)
{
	if (nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS))
		abort();
}

void tree_write(const char *path, const void *bytes, size_t size)
{
	char full[2 * PATH_MAX];
	FILE *file;

	snprintf(full, sizeof(full), "%s/%s", root, path);
	for (char *slash = full + strlen(root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(full, 0700);
		*slash = '/';
	}
	file = fopen(full, "we");
	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
		abort();
}

void tree_put(const char *text, const char *path_format, ...)
{
	char path[PATH_MAX], line[256];
	va_list arguments;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	snprintf(line, sizeof(line), "%s\n", text);
	tree_write(path, line, strlen(line));
}
