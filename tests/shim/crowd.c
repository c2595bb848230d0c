/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Usage: shim_crowd COUNT. So many processes have a device open at once, and each uses it. */
#include "support.h"

#include <sys/wait.h>

static _Noreturn void take_part(const int ready[2], const int release[2])
{
	struct ibv_port_attr port;
	struct nic nic;
	char byte;

	close(release[1]);
	nic_open(&nic, 1);
	close(ready[1]);
	MUST(read(release[0], &byte, 1));
	MUST(ibv_query_port(nic.context, 1, &port));
	_exit(0);
}

int main(int argc, char **argv)
{
	uint64_t count = argc == 2 ? parse_number(argv[1]) : 0, succeeded = 0;
	int ready[2], release[2], status;
	struct loop loop;
	char byte;

	/* Loads the providers once for all. */
	loop_open(&loop);
	MUST(pipe(ready) || pipe(release));
	for (uint64_t i = 0; i < count; i++) {
		pid_t child = fork();

		REQUIRE(child >= 0, "fork: %m");
		if (!child)
			take_part(ready, release);
	}
	close(ready[1]);
	MUST(read(ready[0], &byte, 1));
	loop_write(&loop);
	close(release[1]);
	while (wait(&status) > 0)
		succeeded += !status;
	printf("%lu\n", (unsigned long)succeeded);
	return 0;
}
