/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Usage: verbs_rules GROUP [TEST], on a fabric with two devices. */
#include "link.h"

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} groups[] = {
		{ "datagram", run_datagram }, { "extended", run_extended },
		{ "faults", run_faults },     { "memory", run_memory },
		{ "objects", run_objects },   { "processes", run_processes },
		{ "queues", run_queues },     { "transport", run_transport },
		{ "windows", run_windows },
	};

	if (argc > 2)
		cmocka_set_test_filter(argv[2]);
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(groups); i++)
		if (!strcmp(argv[1], groups[i].name))
			return groups[i].run() != 0;
	DIE("name a group of tests");
}
