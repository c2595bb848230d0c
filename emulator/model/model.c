/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "model.h"

#include <address_text.h>
#include <bond_mode.h>
#include <link_rate.h>
#include <pkey.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define IPOIB_HEADER 4

const char *const model_counter_names[MODEL_COUNTER_COUNT] = {
	[MODEL_SYMBOL_ERROR] = "symbol_error",
	[MODEL_LINK_ERROR_RECOVERY] = "link_error_recovery",
	[MODEL_LINK_DOWNED] = "link_downed",
	[MODEL_PORT_RCV_ERRORS] = "port_rcv_errors",
	[MODEL_PORT_RCV_REMOTE_PHYSICAL_ERRORS] = "port_rcv_remote_physical_errors",
	[MODEL_PORT_RCV_SWITCH_RELAY_ERRORS] = "port_rcv_switch_relay_errors",
	[MODEL_PORT_XMIT_DISCARDS] = "port_xmit_discards",
	[MODEL_PORT_XMIT_CONSTRAINT_ERRORS] = "port_xmit_constraint_errors",
	[MODEL_PORT_RCV_CONSTRAINT_ERRORS] = "port_rcv_constraint_errors",
	[MODEL_LOCAL_LINK_INTEGRITY_ERRORS] = "local_link_integrity_errors",
	[MODEL_EXCESSIVE_BUFFER_OVERRUN_ERRORS] = "excessive_buffer_overrun_errors",
	[MODEL_VL15_DROPPED] = "VL15_dropped",
	[MODEL_PORT_XMIT_WAIT] = "port_xmit_wait",
	[MODEL_PORT_XMIT_DATA] = "port_xmit_data",
	[MODEL_PORT_RCV_DATA] = "port_rcv_data",
	[MODEL_PORT_XMIT_PACKETS] = "port_xmit_packets",
	[MODEL_PORT_RCV_PACKETS] = "port_rcv_packets",
	[MODEL_UNICAST_XMIT_PACKETS] = "unicast_xmit_packets",
	[MODEL_UNICAST_RCV_PACKETS] = "unicast_rcv_packets",
	[MODEL_MULTICAST_XMIT_PACKETS] = "multicast_xmit_packets",
	[MODEL_MULTICAST_RCV_PACKETS] = "multicast_rcv_packets",
};

uint64_t model_port_link_mbps(const struct model_port *port)
{
	uint64_t sum = 0;

	if (port->link_layer == MODEL_INFINIBAND)
		return softhca_link_mbps(port->speed, port->width);
	if (!port->member_count)
		return port->mbps;
	for (uint32_t i = 0; i < port->member_count; i++) {
		if (!port->members[i].up)
			continue;
		sum += port->members[i].mbps;
		if (port->bond_mode == SOFTHCA_BOND_ACTIVE_BACKUP)
			break;
	}
	return sum;
}

enum model_port_state model_port_state(const struct model_port *port)
{
	if (port->no_carrier || (port->member_count && !model_port_link_mbps(port)))
		return MODEL_PORT_DOWN;
	return port->state;
}

uint8_t model_port_phys_state(const struct model_port *port)
{
	if (model_port_state(port) != MODEL_PORT_DOWN)
		return MODEL_PHYS_LINK_UP;
	return port->held_phys_state ?: port->down_phys_state;
}

bool model_port_has_lid(const struct model_port *port)
{
	return port->link_layer == MODEL_INFINIBAND && port->lid && port->lid != MODEL_NO_LID;
}

int model_port_find_pkey(const struct model_port *port, uint16_t pkey)
{
	uint16_t full = pkey | PKEY_FULL_MEMBER;
	int limited = -1;

	if (full == PKEY_FULL_MEMBER)
		return -1;
	for (int i = 0; i < (int)port->pkey_count; i++) {
		if (port->pkeys[i] == full)
			return i;
		if ((port->pkeys[i] | PKEY_FULL_MEMBER) == full)
			limited = i;
	}
	return limited;
}

bool model_port_admits(const struct model_port *port, uint16_t pkey)
{
	int slot = model_port_find_pkey(port, pkey);

	return slot >= 0 && (port->pkeys[slot] | pkey) & PKEY_FULL_MEMBER;
}

uint8_t model_mtu_code(uint32_t bytes)
{
	return (uint8_t)__builtin_ctz(bytes / 128);
}

uint64_t model_port_effective_mbps(const struct model_port *port)
{
	uint64_t mbps = model_port_link_mbps(port);

	if (model_port_state(port) == MODEL_PORT_DOWN)
		return 0;
	return port->max_mbps && port->max_mbps < mbps ? port->max_mbps : mbps;
}

const char *model_port_interface(const struct model_port *port)
{
	return port->link_layer == MODEL_INFINIBAND ? port->ipoib : port->netdev;
}

bool model_port_has_carrier(const struct model_port *port)
{
	return port->link_layer == MODEL_INFINIBAND ? port->state == MODEL_PORT_ACTIVE :
						      model_port_state(port) != MODEL_PORT_DOWN;
}

uint8_t model_usual_prefix(const uint8_t address[16])
{
	return softhca_gid_is_ipv4(address) ? 24 : 64;
}

bool model_port_declares(const struct model_port *port, const uint8_t address[16])
{
	for (uint32_t i = 0; i < port->address_count; i++)
		if (!memcmp(port->addresses[i].raw, address, sizeof(port->addresses[i].raw)))
			return true;
	return false;
}

const char *model_port_next_address(const struct model_port *port, uint32_t *cursor,
				    struct model_address *address)
{
	if (*cursor < port->address_count) {
		*address = port->addresses[(*cursor)++];
		return model_port_interface(port);
	}
	while (*cursor - port->address_count < port->gid_count) {
		const struct model_gid *gid = &port->gids[(*cursor)++ - port->address_count];

		if (!gid->used || !gid->netdev[0])
			continue;
		memcpy(address->raw, gid->raw, sizeof(address->raw));
		address->prefix = model_usual_prefix(gid->raw);
		return gid->netdev;
	}
	return NULL;
}

uint32_t model_port_netdev_mtu(const struct model_port *port)
{
	if (port->link_layer == MODEL_INFINIBAND)
		return port->mtu - IPOIB_HEADER;
	if (port->mtu == 4096)
		return 9000;
	if (port->mtu == 1024)
		return 1500;
	return port->mtu + 152; /* room for the headers */
}

bool model_device_visible(const struct model_device *device, const char *host)
{
	return !host[0] || !strcmp(device->host, host);
}

const char *model_device_name(const struct model_device *device, const char *host)
{
	return host[0] ? device->name : device->full_name;
}

static void *duplicate(const void *items, size_t count, size_t size)
{
	void *copy = reallocarray(NULL, count ?: 1, size);

	return copy && count ? memcpy(copy, items, count * size) : copy;
}

int model_device_copy(struct model_device *copy, const struct model_device *device)
{
	*copy = *device;
	copy->port_count = 0;
	copy->ports = duplicate(device->ports, device->port_count, sizeof(*device->ports));
	if (!copy->ports)
		return -ENOMEM;
	while (copy->port_count < device->port_count) {
		struct model_port *port = &copy->ports[copy->port_count++];

		port->gids = duplicate(port->gids, port->gid_count, sizeof(*port->gids));
		if (!port->gids) {
			model_device_free(copy);
			return -ENOMEM;
		}
	}
	return 0;
}

void model_device_free(struct model_device *device)
{
	for (uint32_t i = 0; i < device->port_count; i++)
		free(device->ports[i].gids);
	free(device->ports);
	device->ports = NULL;
	device->port_count = 0;
}

void model_fabric_free(struct model_fabric *fabric)
{
	for (uint32_t i = 0; i < fabric->device_count; i++)
		model_device_free(&fabric->devices[i]);
	for (uint32_t i = 0; i < fabric->switch_count; i++)
		model_device_free(&fabric->switches[i].device);
	free(fabric->devices);
	free(fabric->switches);
	free(fabric->ends);
	free(fabric->netdevs);
	*fabric = (struct model_fabric){ 0 };
}
