/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A fabric's devices as plain data, with every default filled in. The supervisor holds the one
 * live copy; verbs, sysfs, netlink and rdma_cm all answer from it. Codes are the kernel's.
 */
#ifndef EMULATOR_MODEL_MODEL_H
#define EMULATOR_MODEL_MODEL_H

#include <net/if.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MODEL_NAME_SIZE 64
#define MODEL_MAX_DEVICES 1024
#define MODEL_MAX_PORTS 255 /* of one device */
#define MODEL_MAX_TOTAL_PORTS 16384
#define MODEL_MAX_GIDS 4096	     /* of one port */
#define MODEL_MAX_TOTAL_GIDS 1048576 /* slots, over all ports */
#define MODEL_MAX_PKEYS 128
#define MODEL_MAX_MEMBERS 16
#define MODEL_MAX_DM_SIZE (16 << 20)
#define MODEL_MAX_ADDRESSES 16
#define MODEL_MAX_LID 0xbfff	 /* the last unicast one */
#define MODEL_MAX_ETHERNET_LID 1 /* what irdma shows */
#define MODEL_NO_LID 0xffff	 /* what some adapters show in place of 0 */

/* Each is a power of two, of 4.096 us. The first is what the kernel assumes on RoCE. */
#define MODEL_PACKET_LIFETIME 16
#define MODEL_SUBNET_TIMEOUT 18

/* What the fabric's tables hold over all devices; no device's limit may be higher. */
#define MODEL_MAX_QPS 131072
#define MODEL_MAX_CQS 131072
#define MODEL_MAX_SRQS 32768
#define MODEL_MAX_KEYS 262144 /* regions and windows */
#define MODEL_MAX_AHS 131072
#define MODEL_MAX_PDS 131072
#define MODEL_MAX_SGE 32
#define MODEL_MAX_WR 1048575
#define MODEL_MAX_CQE 4194303
#define MODEL_MAX_RD_ATOM 128
#define MODEL_MAX_MCAST_ATTACHMENTS 8192
#define MODEL_MAX_INLINE_DATA 512
#define MODEL_MAX_MESSAGE_SIZE (UINT32_C(1) << 31)
#define MODEL_MAX_COMP_VECTORS 1024

/* As memlock: each process has its own RLIMIT_MEMLOCK. */
#define MODEL_MEMLOCK_RLIMIT (UINT64_MAX - 1)

enum model_without {
	MODEL_WITHOUT_PORT_SPEED = 1 << 0,
	MODEL_WITHOUT_GID_IOCTL = 1 << 1,
	MODEL_WITHOUT_NETLINK = 1 << 2,
	MODEL_WITHOUT_IOCTL = 1 << 3,
	MODEL_WITHOUT_CALC = 1 << 4,
	MODEL_WITHOUT_COPY_ON_FORK = 1 << 5,
};

enum model_link_layer {
	MODEL_INFINIBAND = 1,
	MODEL_ETHERNET = 2,
};

enum model_port_state {
	MODEL_PORT_DOWN = 1,
	MODEL_PORT_INIT,
	MODEL_PORT_ARMED,
	MODEL_PORT_ACTIVE,
};

enum model_phys_state {
	MODEL_PHYS_POLLING = 2,
	MODEL_PHYS_DISABLED = 3,
	MODEL_PHYS_LINK_UP = 5,
};

enum model_gid_type {
	MODEL_GID_IB,
	MODEL_GID_ROCE_V1,
	MODEL_GID_ROCE_V2,
};

/* The files of a port's counters/ folder. model_counter_names has their names. */
enum model_counter {
	MODEL_SYMBOL_ERROR,
	MODEL_LINK_ERROR_RECOVERY,
	MODEL_LINK_DOWNED,
	MODEL_PORT_RCV_ERRORS,
	MODEL_PORT_RCV_REMOTE_PHYSICAL_ERRORS,
	MODEL_PORT_RCV_SWITCH_RELAY_ERRORS,
	MODEL_PORT_XMIT_DISCARDS,
	MODEL_PORT_XMIT_CONSTRAINT_ERRORS,
	MODEL_PORT_RCV_CONSTRAINT_ERRORS,
	MODEL_LOCAL_LINK_INTEGRITY_ERRORS,
	MODEL_EXCESSIVE_BUFFER_OVERRUN_ERRORS,
	MODEL_VL15_DROPPED,
	MODEL_PORT_XMIT_WAIT,
	MODEL_PORT_XMIT_DATA, /* the first that counts traffic, not trouble */
	MODEL_PORT_RCV_DATA,
	MODEL_PORT_XMIT_PACKETS,
	MODEL_PORT_RCV_PACKETS,
	MODEL_UNICAST_XMIT_PACKETS,
	MODEL_UNICAST_RCV_PACKETS,
	MODEL_MULTICAST_XMIT_PACKETS,
	MODEL_MULTICAST_RCV_PACKETS,
	MODEL_COUNTER_COUNT,
};

#define MODEL_ALL_COUNTERS ((1U << MODEL_COUNTER_COUNT) - 1)

struct model_counters {
	uint32_t missing; /* 1 << counter has no file; with MODEL_ALL_COUNTERS there is no folder */
	bool no_pma;	  /* every file reads "N/A (no PMA)" */
	uint64_t start[MODEL_COUNTER_COUNT]; /* what the fabric counts is added to these */
};

struct model_gid {
	bool used;
	enum model_gid_type type;
	uint8_t raw[16];
	char netdev[IF_NAMESIZE]; /* "" for none */
};

struct model_address {
	uint8_t raw[16]; /* as in a GID */
	uint8_t prefix;	 /* of 32 bits for IPv4 */
};

struct model_member {
	char name[IF_NAMESIZE];
	uint64_t mbps;
	bool up;
};

/* A port of a node (network.h). A switch's own port is number 0. */
struct model_end {
	uint32_t node;
	uint32_t port;
};

struct model_port {
	enum model_link_layer link_layer;
	enum model_port_state state; /* as set; model_port_state() is what programs see */
	uint8_t down_phys_state;     /* what model_port_phys_state() gives while it is down */
	uint8_t held_phys_state;     /* if not 0, in place of that until the port next comes up */
	uint32_t speed;		     /* active_speed_ex code, perhaps one that nobody knows */
	uint8_t width;		     /* active_width code */
	uint16_t lid;		     /* only shown, unless model_port_has_lid() */
	uint8_t lmc;		     /* the port answers to 1 << lmc LIDs */
	uint16_t sm_lid;
	uint8_t sm_sl;
	uint32_t mtu; /* bytes, 256 to 4096 */
	uint32_t cap_flags;
	uint16_t cap_flags2;
	uint32_t pkey_count;
	uint16_t pkeys[MODEL_MAX_PKEYS];
	uint32_t gid_count; /* slots, empty ones included */
	struct model_gid *gids;
	uint32_t first_gid;	  /* until completion: where the default RoCE GIDs start */
	char netdev[IF_NAMESIZE]; /* "" on InfiniBand, and for "netdev: none" */
	uint64_t mbps;		  /* of a plain Ethernet link */
	uint64_t max_mbps;	  /* 0 for no cap */
	uint8_t bond_mode;	  /* SOFTHCA_BOND_*, the kernel's number */
	uint32_t member_count;	  /* 0 unless a bond */
	struct model_member members[MODEL_MAX_MEMBERS];
	char ipoib[IF_NAMESIZE]; /* an InfiniBand port's interface, which no GID is on; or "" */
	uint32_t address_count;
	struct model_address addresses[MODEL_MAX_ADDRESSES]; /* of the port's interface */
	bool pace;
	struct model_counters counters;
	struct model_end peer; /* the far end of its cable; port 0 if it has none */
	bool no_carrier;       /* that end is down or missing, so this one is down too */
	uint32_t index;	       /* in the fabric's ends */
	uint32_t island;       /* the same for all ports that cables join, working or not */
	uint32_t given;	       /* enum model_given, of defaults.h */
};

struct model_limits {
	uint64_t max_mr_size;
	uint64_t memlock; /* bytes that one process may pin; UINT64_MAX for no limit */
	uint32_t max_qp, max_qp_wr, max_sge, max_sge_rd;
	uint32_t max_cq, max_cqe;
	uint32_t max_mr, max_mw, max_pd, max_ah;
	uint32_t max_qp_rd_atom, max_qp_init_rd_atom, max_res_rd_atom;
	uint32_t max_srq, max_srq_wr, max_srq_sge;
	uint32_t max_dm_size;
	uint32_t max_inline_data, max_msg_sz, num_comp_vectors;
	uint32_t atomic_cap; /* IBV_ATOMIC_NONE or IBV_ATOMIC_HCA */
	uint32_t max_mcast_grp, max_mcast_qp_attach, max_total_mcast_qp_attach;
};

struct model_calc {
	bool enabled;
	bool matrix; /* wanted; it is advertised only where ISA-L loads */
	uint32_t max_vector_count;
	uint32_t max_chunk_size;
	uint32_t op_cap;
};

struct model_pci {
	char address[16]; /* "0000:17:00.0" */
	uint16_t vendor, device;
	int numa_node;
	bool no_link; /* as on a virtual function; the speeds and widths are then 0 */
	uint32_t link_mts, max_link_mts; /* megatransfers a second */
	uint32_t link_width, max_link_width;
};

#define MODEL_DEVICE_FLUSH_GLOBAL (UINT64_C(1) << 38) /* of cap_flags; older headers lack it */

struct model_device {
	char name[MODEL_NAME_SIZE];
	char host[MODEL_NAME_SIZE]; /* "" for none */
	/* Unique in the fabric: "host:name" if another host has a device of this name. */
	char full_name[MODEL_NAME_SIZE];
	bool is_switch;
	bool present;
	/* Netlink's and rdma_cm's. A device gets a new one when it returns. */
	uint32_t kernel_index;
	uint64_t node_guid, sys_image_guid; /* host byte order */
	uint32_t vendor_id, vendor_part_id, hw_ver;
	char node_desc[65];
	char fw_ver[64];    /* "" is an empty line in sysfs, as on Soft-RoCE */
	char board_id[128]; /* "" for no such file */
	char hca_type[64];  /* "" for no such file */
	uint64_t cap_flags;
	bool dmabuf; /* any descriptor that can be mapped is taken for one */
	struct model_pci pci;
	struct model_limits limits;
	struct model_calc calc;
	uint32_t port_count;
	struct model_port *ports; /* port n is ports[n - 1] */
};

/* Of its device, a switch uses only the names, the GUIDs, the ids, present and the ports. */
struct model_switch {
	struct model_device device;
	struct model_port own; /* port 0, which has the LID */
	bool implicit;	       /* for the ports that name no switch */
};

enum model_netdev_role {
	MODEL_NETDEV_PORT,   /* a port's own; a bond if the port has members */
	MODEL_NETDEV_MEMBER, /* of the port's bond */
	MODEL_NETDEV_UPPER,  /* named only by a GID: a VLAN or the like, on top of the port's */
};

/*
 * A network interface that the fabric names. What can change (speed, state, MTU, addresses) is
 * read from its port. Several ports may share a plain one, and the first is its port. Each host
 * has entries of its own, but a name has the same index on all of them.
 */
struct model_netdev {
	char name[IF_NAMESIZE];
	uint32_t index;
	bool on_machine; /* the machine has one of this name, whose index and MAC address it keeps
			  */
	uint8_t mac[6];
	enum model_netdev_role role;
	uint32_t device;  /* in the fabric's devices */
	uint32_t port;	  /* from 1 */
	uint32_t member;  /* in the port's members */
	uint16_t vlan_id; /* of an upper one named like "eth0.100" or "vlan100", else 0 */
};

/*
 * How long the fabric waits for a program that hardware would not wait for. The program may only
 * be late because it shares its CPU with its peer. 0 turns an allowance off.
 */
struct allowances {
	uint32_t late_receive_ms;  /* a UC or UD message waits for a receive */
	uint32_t late_listener_ms; /* a connection request waits for rdma_listen() */
	uint32_t disconnect_ms;	   /* DISCONNECTED waits for the receive CQ to be polled */
};

/* Device i is served by /dev/infiniband/uverbs<i>. */
struct model_fabric {
	uint32_t without; /* enum model_without */
	struct allowances allowances;
	uint32_t device_count;
	struct model_device *devices;
	uint32_t netdev_count;
	struct model_netdev *netdevs; /* sorted by name; no setting changes them */
	bool external_sm;	      /* subnet_manager: none */
	uint32_t switch_count;
	struct model_switch *switches;
	uint32_t end_count;
	struct model_end *ends; /* every port: the devices', in order, and then the switches' */
};

extern const char *const model_counter_names[MODEL_COUNTER_COUNT];

enum model_port_state model_port_state(const struct model_port *port);
uint8_t model_port_phys_state(const struct model_port *port);
uint64_t model_port_effective_mbps(const struct model_port *port);

/* False on Ethernet, and until a subnet manager gives one. */
bool model_port_has_lid(const struct model_port *port);

/* The slot of a P_Key's partition, with full membership if the port has that; or -1. */
int model_port_find_pkey(const struct model_port *port, uint16_t pkey);
/* Whether the port is in the partition, and it or the P_Key's sender is a full member. */
bool model_port_admits(const struct model_port *port, uint16_t pkey);

/* The code of enum ibv_mtu. */
uint8_t model_mtu_code(uint32_t bytes);

/* The link's own speed: before max_mbps, and whatever the port's state. 0 if it is unknown. */
uint64_t model_port_link_mbps(const struct model_port *port);

/* The name of the port's own interface, on either link layer; or "". */
const char *model_port_interface(const struct model_port *port);

/* Whether that interface's link is up. IPoIB's needs a subnet manager. */
bool model_port_has_carrier(const struct model_port *port);

/* The prefix length of an address that is given none, as a GID is. */
uint8_t model_usual_prefix(const uint8_t address[16]);

/*
 * Walks the port's IP addresses from a cursor of 0: the interface's own, and then those of its
 * GIDs, which may repeat them. Returns the name of the netdev that has it, or NULL at the end.
 */
const char *model_port_next_address(const struct model_port *port, uint32_t *cursor,
				    struct model_address *address);
/* Whether it is among the port's addresses, with any prefix. */
bool model_port_declares(const struct model_port *port, const uint8_t address[16]);

/* IPoIB's MTU, or the usual one from which a RoCE driver derives the port's. */
uint32_t model_port_netdev_mtu(const struct model_port *port);

/* NULL if the fabric names no such netdev on that host. An empty host sees them all. */
const struct model_netdev *model_netdev_find(const struct model_fabric *fabric, const char *host,
					     const char *name);

/* The index that programs see for a netdev, declared or the machine's. 0 if there is none. */
uint32_t model_netdev_index(const struct model_fabric *fabric, const char *name);

/* Whether a program run with --host sees the device. An empty host sees them all. */
bool model_device_visible(const struct model_device *device, const char *host);

/* What such a program calls it. */
const char *model_device_name(const struct model_device *device, const char *host);

/* Adds the words of a --without list to *without. Returns 0, or -EINVAL and says why in error. */
int model_parse_without(const char *list, uint32_t *without, char *error, size_t error_size);

/* The fabric of --devices and --roce. Returns 0 or a negative errno. */
int model_fabric_default(struct model_fabric *fabric, uint32_t device_count, bool roce);
void model_fabric_free(struct model_fabric *fabric);

int model_device_copy(struct model_device *copy, const struct model_device *device);
void model_device_free(struct model_device *device);

/*
 * Applies one KEY=VALUE of "softhca set" to a copy of one of the fabric's devices. Port 0 means
 * that none was named. It takes the counters' starting values for their present ones. On bad input
 * it returns -EINVAL and says why in error.
 */
int model_apply_setting(const struct model_fabric *fabric, struct model_device *device,
			uint32_t port, const char *setting, char *error, size_t error_size);

#endif
