/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The network interfaces that the fabric declares: their sysfs folders, and the shim's table. */
#include "sysfs/layout.h"

#include "address_text.h"
#include "bond_mode.h"
#include "control/runtime.h"

#include <inttypes.h>
#include <net/if_arp.h>
#include <pkey.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VIRTUAL "sys/devices/virtual/net"
#define IPOIB_QPN 0x48
#define FLAG_LOWER_UP 0x10000 /* IFF_LOWER_UP, which libc's header lacks */

/* A netdev as one view shows it now. */
struct interface {
	const struct model_fabric *fabric;
	const char *host;
	const struct model_netdev *netdev;
	const struct model_port *port;	   /* the first on it that is up, else any */
	const struct model_device *device; /* the first that has it and is present */
	uint32_t dev_port;
	bool up;
	uint64_t mbps;
	char link_address[3 * IPOIB_ADDRESS_SIZE];
	char folder[LISTING_PATH_SIZE];
};

struct address {
	const struct model_netdev *netdev;
	struct model_address ip;
	uint32_t order; /* in which it was found */
};

struct addresses {
	struct address *items; /* in the order of the netdevs */
	size_t count;
};

static bool shows(const struct model_device *device, const char *host)
{
	return device->present && model_device_visible(device, host);
}

/*
 * A link that several ports share is up while any of them is. If they disagree about its speed
 * it has none, so that nobody takes one port's for another's.
 */
static void join_port(struct interface *interface, const struct model_device *device,
		      const struct model_port *port)
{
	if (!interface->device) {
		interface->device = device;
		interface->dev_port = port - device->ports;
	}
	if (!model_port_has_carrier(port)) {
		if (!interface->port)
			interface->port = port;
	} else if (!interface->up) {
		interface->port = port;
		interface->up = true;
		interface->mbps = model_port_link_mbps(port);
	} else if (interface->mbps != model_port_link_mbps(port)) {
		interface->mbps = 0;
	}
}

static void join_ports(struct interface *interface, const struct model_fabric *fabric,
		       const char *host)
{
	const struct model_netdev *netdev = interface->netdev;
	const struct model_device *owner = &fabric->devices[netdev->device];
	const struct model_port *own = &owner->ports[netdev->port - 1];

	if (owner->present)
		join_port(interface, owner, own);
	if (!own->netdev[0] || own->member_count)
		return;
	for (uint32_t d = 0; d < fabric->device_count; d++) {
		const struct model_device *device = &fabric->devices[d];

		for (uint32_t p = 0; p < device->port_count; p++)
			if (!strcmp(device->ports[p].netdev, own->netdev) && shows(device, host))
				join_port(interface, device, &device->ports[p]);
	}
}

static bool is_bond(const struct interface *interface)
{
	return interface->netdev->role == MODEL_NETDEV_PORT && interface->port->member_count;
}

static bool is_loopback(const struct interface *interface)
{
	return !strcmp(interface->netdev->name, "lo");
}

static bool is_ipoib(const struct interface *interface)
{
	return interface->port->link_layer == MODEL_INFINIBAND;
}

static bool is_virtual(const struct interface *interface)
{
	return is_bond(interface) || is_loopback(interface) ||
	       interface->netdev->role == MODEL_NETDEV_UPPER;
}

/* IPoIB's link address is a QP number and the port's GID. */
static void format_link_address(struct interface *interface)
{
	char *end = interface->link_address;

	if (!is_ipoib(interface)) {
		softhca_mac_format(interface->netdev->mac, end);
		return;
	}
	end += sprintf(end, "00:00:00:%02x", IPOIB_QPN);
	for (size_t i = 0; i < sizeof(interface->port->gids->raw); i++)
		end += sprintf(end, ":%02x", interface->port->gids[0].raw[i]);
}

/* Returns false if the view lacks the netdev, or has lost it with its last device. */
static bool describe(const struct model_fabric *fabric, const char *host,
		     const struct model_netdev *netdev, struct interface *interface)
{
	if (!netdev || model_netdev_find(fabric, host, netdev->name) != netdev)
		return false;
	*interface = (struct interface){ .fabric = fabric, .host = host, .netdev = netdev };
	join_ports(interface, fabric, host);
	if (!interface->port)
		return false;
	if (netdev->role == MODEL_NETDEV_MEMBER) {
		interface->up = interface->port->members[netdev->member].up;
		interface->mbps = interface->port->members[netdev->member].mbps;
	}
	format_link_address(interface);
	if (is_virtual(interface))
		snprintf(interface->folder, sizeof(interface->folder), VIRTUAL "/%s", netdev->name);
	else
		snprintf(interface->folder, sizeof(interface->folder), "%s/net/%s",
			 pci_folder(interface->device).path, netdev->name);
	return true;
}

/* The flags file leaves out IFF_RUNNING and the other flags that follow the link, as sysfs does. */
static unsigned int fixed_flags(const struct interface *interface)
{
	if (is_loopback(interface))
		return IFF_UP | IFF_LOOPBACK;
	return IFF_UP | IFF_BROADCAST | IFF_MULTICAST | (is_bond(interface) ? IFF_MASTER : 0) |
	       (interface->netdev->role == MODEL_NETDEV_MEMBER ? IFF_SLAVE : 0);
}

static const char *up_or_down(bool up)
{
	return up ? "up" : "down";
}

/* The one member that carries an active-backup bond's traffic; else NULL. */
static const struct model_member *sole_active_member(const struct model_port *port)
{
	for (uint32_t i = 0; i < port->member_count; i++)
		if (port->bond_mode == SOFTHCA_BOND_ACTIVE_BACKUP && port->members[i].up)
			return &port->members[i];
	return NULL;
}

static void add_neighbour(struct listing *listing, const struct interface *from,
			  const char *relation, const char *netdev)
{
	char name[2 * IF_NAMESIZE];
	struct interface other;

	if (!describe(from->fabric, from->host, model_netdev_find(from->fabric, from->host, netdev),
		      &other))
		return;
	snprintf(name, sizeof(name), "%s_%s", relation, netdev);
	add_link(listing, name, "%s", other.folder);
}

static void list_bond(struct listing *listing, const struct interface *bond)
{
	const struct model_port *port = bond->port;
	const struct model_member *active = sole_active_member(port);
	char names[MODEL_MAX_MEMBERS * IF_NAMESIZE + 1] = "";
	unsigned int up_count = 0;
	char *end = names;

	for (uint32_t i = 0; i < port->member_count; i++) {
		add_neighbour(listing, bond, "lower", port->members[i].name);
		end = stpcpy(stpcpy(end, i ? " " : ""), port->members[i].name);
		up_count += port->members[i].up;
	}
	add_folder(listing, "%s/bonding", bond->folder);
	add_file(listing, "mode", "%s %u", softhca_bond_mode_names[port->bond_mode],
		 port->bond_mode);
	add_file(listing, "slaves", "%s", names);
	add_file(listing, "mii_status", "%s", up_or_down(bond->up));
	if (active)
		add_file(listing, "active_slave", "%s", active->name);
	else
		add_bytes(listing, "active_slave", "", 0);
	if (port->bond_mode == SOFTHCA_BOND_8023AD)
		add_file(listing, "ad_num_ports", "%u", up_count);
	else
		add_bytes(listing, "ad_num_ports", "", 0);
}

static void list_member(struct listing *listing, const struct interface *member)
{
	const struct model_port *port = member->port;
	const struct model_member *active = sole_active_member(port);
	bool carries = active ? active == &port->members[member->netdev->member] : member->up;

	add_link(listing, "master", VIRTUAL "/%s", port->netdev);
	add_neighbour(listing, member, "upper", port->netdev);
	add_folder(listing, "%s/bonding_slave", member->folder);
	add_file(listing, "state", "%s", carries ? "active" : "backup");
	add_file(listing, "mii_status", "%s", up_or_down(member->up));
}

static const char *device_type(const struct interface *interface)
{
	if (is_bond(interface))
		return "DEVTYPE=bond\n";
	return interface->netdev->vlan_id ? "DEVTYPE=vlan\n" : "";
}

static void list_link_layer(struct listing *listing, const struct interface *interface)
{
	uint16_t pkey = interface->port->pkeys[0] | PKEY_FULL_MEMBER;

	add_file(listing, "address", "%s", interface->link_address);
	add_file(listing, "addr_len", "%zu", (strlen(interface->link_address) + 1) / 3);
	if (!is_ipoib(interface)) {
		add_file(listing, "type", "%d",
			 is_loopback(interface) ? ARPHRD_LOOPBACK : ARPHRD_ETHER);
		add_file(listing, "broadcast", "%s",
			 is_loopback(interface) ? "00:00:00:00:00:00" : "ff:ff:ff:ff:ff:ff");
		return;
	}
	add_file(listing, "type", "%d", ARPHRD_INFINIBAND);
	add_file(listing, "broadcast",
		 "00:ff:ff:ff:ff:12:40:1b:%02x:%02x:00:00:00:00:00:00:ff:ff:ff:ff", pkey >> 8,
		 pkey & 0xff);
	add_file(listing, "pkey", "0x%04x", pkey);
	add_file(listing, "mode", "datagram");
}

/* Makes the netdev's folder in a device's PCI function. */
static void add_function_folder(struct listing *listing, const struct model_device *device,
				const char *name)
{
	const struct pci_folder function = pci_folder(device);

	add_pci_folder(listing, device);
	add_folder(listing, "%s/net", function.path);
	add_folder(listing, "%s/net/%s", function.path, name);
	add_link(listing, "device", "%s", function.path);
}

static void list_numbers(struct listing *listing, uint32_t index, uint32_t dev_port)
{
	add_file(listing, "ifindex", "%u", index);
	add_file(listing, "dev_id", "0x0");
	add_file(listing, "dev_port", "%u", dev_port);
}

/* A netdev is in one place. Each other device that is on it names it too. */
static void list_sharers(struct listing *listing, const struct interface *interface)
{
	const struct model_netdev *netdev = interface->netdev;

	for (uint32_t d = 0; d < interface->fabric->device_count; d++) {
		const struct model_device *device = &interface->fabric->devices[d];
		uint32_t p = 0;

		while (p < device->port_count &&
		       strcmp(model_port_interface(&device->ports[p]), netdev->name) != 0)
			p++;
		if (p == device->port_count || device->ports[p].member_count ||
		    !shows(device, interface->host) ||
		    (device == interface->device && !is_virtual(interface)))
			continue;
		add_function_folder(listing, device, netdev->name);
		list_numbers(listing, netdev->index, p);
	}
}

static void list_interface(struct listing *listing, const struct interface *interface)
{
	const struct model_netdev *netdev = interface->netdev;
	const struct model_netdev *lower =
		netdev->role == MODEL_NETDEV_UPPER ?
			model_netdev_find(interface->fabric, interface->host,
					  interface->port->netdev) :
			NULL;
	bool speed_known = interface->up && interface->mbps;

	if (is_virtual(interface))
		add_folder(listing, "%s", interface->folder);
	else
		add_function_folder(listing, interface->device, netdev->name);
	list_numbers(listing, netdev->index, interface->dev_port);
	add_file(listing, "iflink", "%u", lower ? lower->index : netdev->index);
	add_file(listing, "tx_queue_len", "%d", TX_QUEUE_LENGTH);
	list_link_layer(listing, interface);
	add_link(listing, "subsystem", "sys/class/net");
	add_file(listing, "flags", "0x%x", fixed_flags(interface));
	add_file(listing, "mtu", "%u", model_port_netdev_mtu(interface->port));
	add_file(listing, "uevent", "%sINTERFACE=%s\nIFINDEX=%u", device_type(interface),
		 netdev->name, netdev->index);
	add_file(listing, "speed", "%" PRId64, speed_known ? (int64_t)interface->mbps : -1);
	add_file(listing, "duplex", "%s", speed_known ? "full" : "unknown");
	add_file(listing, "carrier", "%d", interface->up);
	add_file(listing, "operstate", "%s", up_or_down(interface->up));
	if (is_bond(interface))
		list_bond(listing, interface);
	else if (netdev->role == MODEL_NETDEV_MEMBER)
		list_member(listing, interface);
	else if (lower)
		add_neighbour(listing, interface, "lower", lower->name);
	list_sharers(listing, interface);
	enter_folder(listing, "sys/class/net");
	add_link(listing, netdev->name, "%s", interface->folder);
}

/* Counts the addresses that are on a netdev, and stores them unless items is NULL. */
static void gather_port(const struct model_fabric *fabric, const char *host,
			const struct model_port *port, struct addresses *addresses)
{
	struct model_address ip;
	const char *name;

	for (uint32_t cursor = 0; (name = model_port_next_address(port, &cursor, &ip));) {
		const struct model_netdev *netdev = model_netdev_find(fabric, host, name);

		if (netdev && addresses->items)
			addresses->items[addresses->count] =
				(struct address){ netdev, ip, addresses->count };
		addresses->count += netdev != NULL;
	}
}

static void gather(const struct model_fabric *fabric, const char *host, struct addresses *addresses)
{
	addresses->count = 0;
	for (uint32_t d = 0; d < fabric->device_count; d++) {
		const struct model_device *device = &fabric->devices[d];

		for (uint32_t p = 0; p < device->port_count && shows(device, host); p++)
			gather_port(fabric, host, &device->ports[p], addresses);
	}
}

static int compare_addresses(const void *left, const void *right)
{
	const struct address *a = left;
	const struct address *b = right;

	if (a->netdev != b->netdev)
		return a->netdev < b->netdev ? -1 : 1;
	return memcmp(a->ip.raw, b->ip.raw, sizeof(a->ip.raw)) ?:
		       (a->order > b->order) - (a->order < b->order);
}

static bool collect_addresses(const struct model_fabric *fabric, const char *host,
			      struct addresses *addresses)
{
	gather(fabric, host, addresses);
	addresses->items = calloc(addresses->count + 1, sizeof(*addresses->items));
	if (!addresses->items)
		return false;
	gather(fabric, host, addresses);
	qsort(addresses->items, addresses->count, sizeof(*addresses->items), compare_addresses);
	return true;
}

static void print_line(FILE *table, const struct interface *interface,
		       const struct address *addresses, size_t count)
{
	unsigned int link_flags = interface->up ? IFF_RUNNING | FLAG_LOWER_UP : 0;
	char text[SOFTHCA_GID_TEXT_SIZE];

	fprintf(table, "%s %u 0x%x %u %s", interface->netdev->name, interface->netdev->index,
		fixed_flags(interface) | link_flags, model_port_netdev_mtu(interface->port),
		interface->link_address);
	for (size_t i = 0; i < count; i++) {
		if (i && !memcmp(addresses[i - 1].ip.raw, addresses[i].ip.raw,
				 sizeof(addresses->ip.raw)))
			continue;
		softhca_gid_format_short(addresses[i].ip.raw, text);
		fprintf(table, " %s/%d", text, addresses[i].ip.prefix);
	}
	fputc('\n', table);
}

static void list_each(struct listing *listing, const struct model_fabric *fabric, const char *host,
		      const struct addresses *addresses, FILE *table)
{
	size_t end = 0;

	for (uint32_t i = 0; i < fabric->netdev_count; i++) {
		const struct model_netdev *netdev = &fabric->netdevs[i];
		struct interface interface;
		size_t first = end;

		while (end < addresses->count && addresses->items[end].netdev == netdev)
			end++;
		if (!describe(fabric, host, netdev, &interface))
			continue;
		list_interface(listing, &interface);
		print_line(table, &interface, &addresses->items[first], end - first);
	}
}

void list_netdevs(struct listing *listing, const struct model_fabric *fabric, const char *host)
{
	struct addresses addresses = { 0 };
	char *text = NULL;
	size_t size = 0;
	FILE *table = open_memstream(&text, &size);
	bool complete = table && collect_addresses(fabric, host, &addresses);

	if (complete)
		list_each(listing, fabric, host, &addresses, table);
	if (table && (ferror(table) | fclose(table)))
		complete = false;
	enter_folder(listing, "%s", "");
	if (complete)
		add_bytes(listing, RUNTIME_NETDEVS, text, size);
	else
		listing->error = -ENOMEM;
	free(addresses.items);
	free(text);
}
