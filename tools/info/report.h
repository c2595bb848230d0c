/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What "softhca info" found out. Text is as the device gave it, and empty where it gave none. */
#ifndef TOOLS_INFO_REPORT_H
#define TOOLS_INFO_REPORT_H

#include "gid_table.h"
#include "netdev_speed.h"

#include <infiniband/verbs_ext.h>
#include <limits.h>

#define MAX_ERROR_COUNTERS 32

struct number {
	bool known;
	uint64_t value;
};

struct gid_report {
	uint32_t index;
	struct softhca_gid gid;
};

struct counter_report {
	const char *name;
	uint64_t value;
};

struct port_report {
	uint32_t number;
	bool shown;
	enum ibv_port_state state; /* IBV_PORT_NOP if unknown */
	struct number phys_state, lid, mtu, max_mtu;
	char link_layer[32];
	char rate[64];
	struct ibvx_link link;
	struct number mbps;
	enum ibvx_speed_source source;
	struct number cap_flags, cap_flags2;
	struct softhca_netdev *netdev; /* NULL if there is none */

	size_t gid_count;
	struct gid_report *gids;
	const struct gid_report *best_gid;

	size_t counter_count;
	struct counter_report counters[MAX_ERROR_COUNTERS];

	size_t warning_count;
	char **warnings;
};

/* Both are 0 if unknown. */
struct pcie_link {
	uint64_t mts; /* megatransfers a second */
	uint64_t lanes;
};

struct device_report {
	char name[NAME_MAX + 1];
	bool shown;
	char open_error[96]; /* why only sysfs and netlink were asked */
	struct number node_guid, vendor_id, part_id, numa_node, cap_flags;
	char fw_ver[128], board_id[128], hca_type[128];
	char pci_address[32];
	struct pcie_link pcie, max_pcie;
	bool has_calc;
	struct ibvx_calc_caps calc;
	size_t port_count;
	struct port_report *ports;
};

struct report {
	size_t device_count;
	struct device_report *devices;
};

/* Describes every device in sysfs. Those among verbs_devices, which may be NULL, are opened too. */
void report_gather(struct report *report, struct ibv_device **verbs_devices);
void report_add_warnings(struct report *report);
void report_free(struct report *report);

/* ctx is NULL if the device could not be opened. */
void port_gather(struct port_report *port, const char *device, struct ibv_context *ctx);
void port_add_warning(struct port_report *port, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void port_free(struct port_report *port);

/* These print the devices and ports that are marked as shown. */
void report_print_json(const struct report *report);
void report_print_table(const struct report *report);
void report_print_details(const struct report *report, bool in_full);

/* NULL where the report has no name for it. */
const char *port_state_name(const struct port_report *port);
const char *port_phys_state_name(const struct port_report *port);
const char *calc_op_name(unsigned int op);

bool port_is_ethernet(const struct port_report *port);
const char *gid_type_name(const struct port_report *port, const struct softhca_gid *gid);

#endif
