/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What "softhca info" found out. Text is as the device gave it, and empty where it gave none. */
#ifndef TOOLS_INFO_REPORT_H
#define TOOLS_INFO_REPORT_H

#include "address_text.h"
#include "cli.h"
#include "gid_table.h"
#include "netdev_speed.h"
#include "output.h"
#include "pkey.h"

#include <infiniband/verbs_ext.h>
#include <limits.h>

#define MAX_ERROR_COUNTERS 32
#define NO_LID 0xffff
#define NEVER UINT64_MAX /* a counter's threshold that no count exceeds */

struct number {
	bool known;
	uint64_t value;
};

struct gid_report {
	uint32_t index;
	struct softhca_gid gid;
};

struct counter_kind {
	const char *folder; /* of the port; NULL for its netdev's */
	const char *name;
	uint64_t full; /* where it stops counting; 0 if it is too wide to get there */
	bool flaps;    /* it counts losses of the link */
};

/* A NULL name ends it. */
extern const struct counter_kind counter_kinds[];

struct counter_report {
	const struct counter_kind *kind;
	uint64_t value;
};

struct pkey_report {
	uint32_t index;
	uint16_t pkey;
};

/* Only a physical port has a link of its own to judge. */
enum port_role {
	ROLE_PHYSICAL,
	ROLE_REPRESENTOR, /* a function's place on the adapter's switch */
	ROLE_MANAGEMENT,  /* a plane of another device's port, for subnet management alone */
};

struct port_report {
	uint32_t number;
	bool shown;
	enum port_role role;
	bool iwarp;
	enum ibv_port_state state; /* IBV_PORT_NOP if unknown */
	struct number phys_state, lid, sm_lid, mtu, max_mtu;
	char link_layer[32];
	char rate[64];
	struct ibvx_link link;
	struct number mbps;
	enum ibvx_speed_source source;
	struct number cap_flags, cap_flags2;
	struct softhca_netdev *netdev; /* NULL if there is none */

	bool needs_no_gid; /* it has no table, or is a port of a switch */
	size_t gid_count;
	struct gid_report *gids;
	const struct gid_report *best_gid;

	size_t pkey_count; /* of those in use, and slot 0 whatever it holds */
	struct pkey_report *pkeys;

	size_t counter_count;
	struct counter_report counters[MAX_ERROR_COUNTERS];

	struct texts warnings;
	struct texts notes; /* what could not be judged */
};

/* Both are 0 if unknown. */
struct pcie_link {
	uint64_t mts; /* megatransfers a second */
	uint64_t lanes;
};

/* A link between a device and the root. */
struct pcie_hop {
	char *folder; /* the same for all that share the link */
	struct pcie_link link;
};

struct device_report {
	char name[NAME_MAX + 1];
	bool shown;
	char open_error[96]; /* why only sysfs and netlink were asked */
	struct number node_guid, vendor_id, part_id, numa_node, cap_flags;
	char fw_ver[128], board_id[128], hca_type[128];
	char pci_address[32];
	struct pcie_link pcie, max_pcie;
	bool virtual_function;
	size_t hop_count; /* the first is the adapter's own link */
	struct pcie_hop *hops;
	struct number memlock; /* unknown unless a limit applies */
	bool has_calc;
	struct ibvx_calc_caps calc;
	size_t port_count;
	struct port_report *ports;
};

struct report {
	size_t device_count;
	struct device_report *devices;
	struct texts warnings; /* about no one port */
};

struct thresholds {
	uint64_t memlock;    /* the least that is enough, in bytes */
	uint64_t pcie_share; /* how much of its ports' total a link must carry, in percent */
	struct number counters[MAX_ERROR_COUNTERS]; /* the most that is fine, by kind */
};

extern const struct thresholds default_thresholds;

/* Takes NAME=VALUE, and reports bad input itself. */
bool thresholds_parse(struct thresholds *thresholds, const char *text);

/* What --check asks of the shown ports, beyond drawing no warning. */
struct demands {
	struct cli_target target; /* with no device, all of them */
	uint64_t min_mbps;
	uint64_t active_ports;
};

/* Describes every device in sysfs. Those among verbs_devices, which may be NULL, are opened too. */
void report_gather(struct report *report, struct ibv_device **verbs_devices);
void report_add_warnings(struct report *report, const struct thresholds *thresholds);

/* Warns of each demand that is not met. Returns whether what is shown is free of warnings. */
bool report_check(struct report *report, const struct demands *demands);
void report_free(struct report *report);

/* ctx is NULL if the device could not be opened. */
void port_gather(struct port_report *port, const char *device, struct ibv_context *ctx);
void port_gather_counters(struct port_report *port, const char *device);
void port_free(struct port_report *port);

void pcie_gather(struct device_report *device);
void pcie_add_warnings(const struct report *report, const struct device_report *device,
		       struct port_report *port, uint64_t share);

/* Once every device has been gathered. */
void report_assign_roles(struct report *report);

/* These print the devices and ports that are marked as shown. */
void report_print_json(const struct report *report);
void report_print_table(const struct report *report);
void report_print_details(const struct report *report, bool in_full);

/* NULL where the report has no name for it. */
const char *port_state_name(const struct port_report *port);
const char *port_phys_state_name(const struct port_report *port);
const char *calc_op_name(unsigned int op);

bool port_is_ethernet(const struct port_report *port);
bool port_is_infiniband(const struct port_report *port);
const char *gid_type_name(const struct port_report *port, const struct softhca_gid *gid);
const char *port_role_name(const struct port_report *port);

/* The address in a GID, as people write it: on iWARP, a MAC address. */
void gid_format(const struct port_report *port, const struct softhca_gid *gid,
		char text[SOFTHCA_GID_TEXT_SIZE]);

/* Names the bits of the port's capability mask. */
typedef const char *bit_namer(unsigned int bit);
bit_namer *port_cap_namer(const struct port_report *port);

#endif
