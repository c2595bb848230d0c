/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "support.h"

#include <address_text.h>

#include <stdlib.h>
#include <string.h>

#define SAME(member) assert_int_equal(a->member, b->member)
#define SAME_TEXT(member) assert_string_equal(a->member, b->member)
#define SAME_BYTES(member) assert_memory_equal(a->member, b->member, sizeof(a->member))

char messages[4096];

void keep_message(const char *message)
{
	size_t length = strlen(messages);

	snprintf(messages + length, sizeof(messages) - length, "%s\n", message);
}

void forget_messages(void)
{
	messages[0] = '\0';
}

int read_file(const char *path, struct model_fabric *fabric, fabric_file_say *say)
{
	char *contents;
	size_t size;
	int result = fabric_file_load(path, &contents, &size, say);

	*fabric = (struct model_fabric){ 0 };
	if (!result)
		result = fabric_file_parse(path, contents, size, fabric, say);
	free(contents);
	return result;
}

struct model_fabric parse(const char *text)
{
	struct model_fabric fabric;

	forget_messages();
	if (fabric_file_parse("test", text, strlen(text), &fabric, keep_message))
		fail_msg("%s\nin: %s", messages, text);
	return fabric;
}

void assert_gid(const struct model_gid *gid, const char *address, enum model_gid_type type,
		const char *netdev)
{
	char text[SOFTHCA_GID_TEXT_SIZE];

	assert_true(gid->used);
	softhca_gid_format_short(gid->raw, text);
	assert_string_equal(text, address);
	assert_int_equal(gid->type, type);
	assert_string_equal(gid->netdev, netdev);
}

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("expected \"%s\"\nin \"%s\"", part, text);
}

static void assert_same_tables(const struct model_port *a, const struct model_port *b)
{
	SAME(pkey_count);
	SAME_BYTES(pkeys);
	SAME(gid_count);
	for (uint32_t i = 0; i < a->gid_count; i++) {
		SAME(gids[i].used);
		SAME(gids[i].type);
		SAME_BYTES(gids[i].raw);
		SAME_TEXT(gids[i].netdev);
	}
	SAME(member_count);
	for (uint32_t i = 0; i < a->member_count; i++) {
		SAME_TEXT(members[i].name);
		SAME(members[i].mbps);
		SAME(members[i].up);
	}
	SAME(counters.missing);
	SAME(counters.no_pma);
	SAME_BYTES(counters.start);
}

static void assert_same_port(const struct model_port *a, const struct model_port *b)
{
	SAME(link_layer);
	SAME(state);
	SAME(down_phys_state);
	SAME(speed);
	SAME(width);
	SAME(lid);
	SAME(lmc);
	SAME(sm_lid);
	SAME(sm_sl);
	SAME(mtu);
	SAME(cap_flags);
	SAME(cap_flags2);
	SAME_TEXT(netdev);
	SAME(mbps);
	SAME(max_mbps);
	SAME(bond_mode);
	SAME(pace);
	SAME(peer.node);
	SAME(peer.port);
	SAME(no_carrier);
	assert_same_tables(a, b);
}

static void assert_same_device(const struct model_device *a, const struct model_device *b)
{
	SAME_TEXT(name);
	SAME_TEXT(host);
	SAME(present);
	SAME(node_guid);
	SAME(sys_image_guid);
	SAME(vendor_id);
	SAME(vendor_part_id);
	SAME(hw_ver);
	SAME_TEXT(node_desc);
	SAME_TEXT(fw_ver);
	SAME_TEXT(board_id);
	SAME_TEXT(hca_type);
	SAME(cap_flags);
	SAME_TEXT(pci.address);
	SAME(pci.numa_node);
	SAME(pci.no_link);
	SAME(pci.link_mts);
	SAME(pci.max_link_mts);
	SAME(pci.link_width);
	SAME(pci.max_link_width);
	assert_memory_equal(&a->limits, &b->limits,
			    offsetof(struct model_limits, max_total_mcast_qp_attach) +
				    sizeof(a->limits.max_total_mcast_qp_attach));
	SAME(calc.enabled);
	SAME(calc.matrix);
	SAME(calc.max_vector_count);
	SAME(calc.max_chunk_size);
	SAME(calc.op_cap);
	SAME(port_count);
	for (uint32_t i = 0; i < a->port_count; i++)
		assert_same_port(&a->ports[i], &b->ports[i]);
}

void assert_same_fabric(const struct model_fabric *a, const struct model_fabric *b)
{
	SAME(without);
	SAME(netdev_count);
	SAME(device_count);
	for (uint32_t i = 0; i < a->device_count; i++)
		assert_same_device(&a->devices[i], &b->devices[i]);
	SAME(external_sm);
	SAME(switch_count);
	for (uint32_t i = 0; i < a->switch_count; i++) {
		assert_same_device(&a->switches[i].device, &b->switches[i].device);
		SAME(switches[i].own.lid);
	}
}
