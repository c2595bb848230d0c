/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Usage: scenario [PART]. Prints a transcript, for tests/differential/compare.py. */
#include "scenario.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>

struct nic nic;
struct ibv_device_attr limits;
struct ibv_port_attr port_attr;

static const struct {
	const char *name;
	void (*run)(void);
} parts[] = {
	{ "objects", scenario_objects },
	{ "queues", scenario_queues },
	{ "states", scenario_states },
	{ "traffic", scenario_traffic },
	{ "datagrams", scenario_datagrams },
	{ "windows", scenario_windows },
	{ "notification", scenario_notification },
	{ "uverbs", scenario_raw_uverbs },
	{ "netlink", scenario_raw_netlink },
};

static void route_by_ipv4(void)
{
	for (int index = 0; index < port_attr.gid_tbl_len; index++) {
		struct ibv_gid_entry entry;
		struct in6_addr address;

		if (ibv_query_gid_ex(nic.context, PORT, index, &entry, 0))
			continue;
		memcpy(&address, &entry.gid, sizeof(address));
		if (entry.gid_type == IBV_GID_TYPE_ROCE_V2 && IN6_IS_ADDR_V4MAPPED(&address)) {
			nic.route.grh.sgid_index = index;
			nic.route.grh.dgid = entry.gid;
			return;
		}
	}
	DIE("the port has no IPv4 RoCE v2 GID");
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	nic_open(&nic, 64);
	MUST(fcntl(nic.context->async_fd, F_SETFL, O_NONBLOCK));
	MUST(ibv_query_device(nic.context, &limits));
	MUST(ibv_query_port(nic.context, PORT, &port_attr));
	route_by_ipv4();
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (argc < 2 || !strcmp(argv[1], parts[i].name))
			parts[i].run();
	nic_close(&nic);
	return 0;
}
