/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Prints small files, opening them as a Go program does: where no preloaded library sees it. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		int fd = (int)syscall(SYS_openat, AT_FDCWD, argv[i], O_RDONLY);
		char text[4096];
		ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text));

		if (size < 0 || write(STDOUT_FILENO, text, size) != size)
			err(EXIT_FAILURE, "%s", argv[i]);
	}
	return EXIT_SUCCESS;
}
