/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stands in for libFuzzer: gives each named file to the target once. */
#include "fuzz.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#pragma weak LLVMFuzzerInitialize

static void replay(const char *path)
{
	FILE *file = fopen(path, "rbe");
	struct stat status;
	uint8_t *data;
	size_t size;

	if (!file || fstat(fileno(file), &status))
		err(EXIT_FAILURE, "%s", path);
	/* No spare byte, so that a sanitizer sees a read past the end. */
	size = status.st_size;
	data = malloc(size ? size : 1);
	if (!data || fread(data, 1, size, file) != size)
		err(EXIT_FAILURE, "%s", path);
	fclose(file);

	printf("%s\n", path);
	fflush(stdout);
	LLVMFuzzerTestOneInput(data, size);
	free(data);
}

int main(int argc, char **argv)
{
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);
	if (argc < 2)
		errx(EXIT_FAILURE, "name the files to replay");
	for (int i = 1; i < argc; i++)
		replay(argv[i]);
	return EXIT_SUCCESS;
}
