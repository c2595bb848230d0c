/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads a fabric file and writes it again, so that two files give the same text if they give the
 * same fabric. With no file it lists the keys that the reader knows.
 */
#include "fabric_file/keys.h"
#include "support.h"

static void list_keys(const char *mapping, const struct key *keys)
{
	for (; keys->name; keys++)
		printf("%s %s\n", mapping, keys->name);
}

static void say(const char *message)
{
	fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv)
{
	struct model_fabric fabric;
	int result;

	if (argc < 2) {
		list_keys("fabric", fabric_keys);
		list_keys("device", device_keys);
		list_keys("pcie", pcie_keys);
		list_keys("limits", limits_keys);
		list_keys("calc", calc_keys);
		list_keys("port", port_keys);
		list_keys("member", member_keys);
		list_keys("gid", gid_keys);
		list_keys("switch", switch_keys);
		list_keys("cable", cable_keys);
		list_keys("counters", counter_keys());
		return 0;
	}
	if (read_file(argv[1], &fabric, say))
		return 2;
	result = fabric_file_write(stdout, &fabric);
	model_fabric_free(&fabric);
	return result ? 1 : 0;
}
