/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The reasons why a port is slower than it should be, or of no use. */
#include "address_text.h"
#include "bond_mode.h"
#include "output.h"
#include "report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void port_add_warning(struct port_report *port, const char *format, ...)
{
	va_list arguments;
	char *warning;

	va_start(arguments, format);
	if (vasprintf(&warning, format, arguments) < 0)
		warning = NULL;
	va_end(arguments);
	port->warnings = append(port->warnings, &port->warning_count, sizeof(warning));
	port->warnings[port->warning_count - 1] = allocated(warning);
}

static void check_state(struct port_report *port)
{
	if (port->state == IBV_PORT_INIT || port->state == IBV_PORT_ARMED)
		port_add_warning(port, "the port is stuck in %s: the link is up, but %s",
				 port_state_name(port),
				 port_is_ethernet(port) ? "the driver has not activated it" :
							  "no subnet manager has activated it");
}

static void check_members(struct port_report *port)
{
	const struct softhca_netdev *bond = port->netdev;

	for (uint32_t i = 0; bond && i < bond->member_count; i++) {
		const struct softhca_member *member = &bond->members[i];

		if (!member->up)
			port_add_warning(port, "member %s of %s is down", member->name, bond->name);
		else if (!member->carries && bond->bond_mode == SOFTHCA_BOND_8023AD)
			port_add_warning(
				port,
				"member %s of %s is up but carries no traffic: LACP has left it out",
				member->name, bond->name);
	}
}

static uint32_t member_count(const struct port_report *port)
{
	return port->netdev ? port->netdev->member_count : 0;
}

/* Hosts mix adapters on purpose, for storage and for compute, so only like is compared to like. */
static bool same_model(const struct device_report *a, const struct device_report *b)
{
	return a->part_id.value == b->part_id.value && !strcmp(a->board_id, b->board_id) &&
	       !strcmp(a->hca_type, b->hca_type);
}

static bool same_kind(const struct port_report *a, const struct port_report *b)
{
	return a->state == b->state && !strcmp(a->link_layer, b->link_layer) &&
	       member_count(a) == member_count(b);
}

static void check_siblings(const struct report *report, const struct device_report *device,
			   struct port_report *port)
{
	const struct port_report *fastest = port;
	const char *owner = NULL;

	if (port->state != IBV_PORT_ACTIVE || !port->mbps.known)
		return;
	for (size_t i = 0; i < report->device_count; i++) {
		const struct device_report *other = &report->devices[i];

		for (size_t j = 0; j < other->port_count && same_model(device, other); j++) {
			if (same_kind(port, &other->ports[j]) &&
			    other->ports[j].mbps.value > fastest->mbps.value) {
				fastest = &other->ports[j];
				owner = other->name;
			}
		}
	}
	if (owner)
		port_add_warning(
			port, "the port runs at %s Gb/s, slower than its sibling %s/%u at %s Gb/s",
			THOUSANDS(port->mbps.value), owner, fastest->number,
			THOUSANDS(fastest->mbps.value));
}

/* After the line code, which changed with the third generation and again with the sixth. */
static uint64_t pcie_mbps(const struct pcie_link *link)
{
	uint64_t raw = link->mts * link->lanes;

	if (link->mts < 8000)
		return raw * 8 / 10;
	return link->mts < 64000 ? raw * 128 / 130 : raw * 242 / 256;
}

static void check_pcie(const struct device_report *device, struct port_report *port)
{
	const struct pcie_link *link = &device->pcie, *most = &device->max_pcie;

	if (!link->lanes)
		return;
	if (link->mts < most->mts || link->lanes < most->lanes)
		port_add_warning(port,
				 "the PCIe link runs at %s GT/s x%" PRIu64
				 ", below its maximum of %s GT/s x%" PRIu64,
				 THOUSANDS(link->mts), link->lanes, THOUSANDS(most->mts),
				 most->lanes);
	if (pcie_mbps(link) < port->mbps.value)
		port_add_warning(port,
				 "the PCIe link carries at most %" PRIu64
				 " Gb/s, slower than the port's %s Gb/s",
				 pcie_mbps(link) / 1000, THOUSANDS(port->mbps.value));
}

static void check_gids(const struct device_report *device, struct port_report *port)
{
	if (!port_is_ethernet(port) || port->state != IBV_PORT_ACTIVE)
		return;
	/* A tree that was saved, and so cannot be opened, may only lack the files. */
	if (!port->gid_count && device->open_error[0])
		return;
	for (size_t i = 0; i < port->gid_count; i++)
		if (!softhca_gid_is_link_local(port->gids[i].gid.raw))
			return;
	port_add_warning(port, "the port has %s: give %s an IP address",
			 port->gid_count ? "only link-local GIDs, which no router forwards" :
					   "no GID, so nothing can reach it",
			 port->netdev ? port->netdev->name : "its interface");
}

void report_add_warnings(struct report *report)
{
	for (size_t i = 0; i < report->device_count; i++) {
		struct device_report *device = &report->devices[i];

		for (size_t j = 0; j < device->port_count; j++) {
			struct port_report *port = &device->ports[j];

			check_state(port);
			check_members(port);
			check_siblings(report, device, port);
			check_pcie(device, port);
			check_gids(device, port);
		}
	}
}
