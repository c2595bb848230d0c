/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * libibverbs-ext: queries that libibverbs lacks, for every provider. See libibverbs-ext(7).
 *
 * Calls are thread-safe, print nothing and leave errno alone. Unless it says otherwise, each
 * returns 0 or a positive errno.
 */
#ifndef INFINIBAND_VERBS_EXT_H
#define INFINIBAND_VERBS_EXT_H

#include <infiniband/verbs.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Effective speed */

enum ibvx_speed_source {
	IBVX_SPEED_VERB,   /* the kernel's QUERY_PORT_SPEED */
	IBVX_SPEED_NETDEV, /* the Ethernet interface, or its bond's members */
	IBVX_SPEED_LINK,   /* lane speed times width */
};

/*
 * speed is in 100 Mb/s, as from ibv_query_port_speed(), and 0 while the port is down. source may
 * be NULL. ENODATA if the port is up but no source knows its speed.
 */
int ibvx_query_port_speed(struct ibv_context *ctx, uint32_t port, uint64_t *speed,
			  enum ibvx_speed_source *source);

struct ibvx_speed_watch;

struct ibvx_speed_change {
	uint32_t port;
	enum ibvx_speed_source source;
	uint64_t old_speed;
	uint64_t speed;
};

/* Port 0 watches every port. The watch consumes none of ctx's async events. */
int ibvx_create_speed_watch(struct ibv_context *ctx, uint32_t port,
			    struct ibvx_speed_watch **watch);
void ibvx_destroy_speed_watch(struct ibvx_speed_watch *watch);

/* Returns an fd that is readable exactly while a change is waiting. Only poll it. */
int ibvx_speed_watch_fd(const struct ibvx_speed_watch *watch);

/* Takes the oldest change. It never blocks: EAGAIN if there is none. */
int ibvx_get_speed_change(struct ibvx_speed_watch *watch, struct ibvx_speed_change *change);

/* GIDs */

enum {
	IBVX_GID_ATTR_GID = 1 << 0,
	IBVX_GID_ATTR_TYPE = 1 << 1,
	IBVX_GID_ATTR_NDEV_IFINDEX = 1 << 2,
};

/* Fills the index, the port and at least the members in attr_mask. ENODATA for an empty slot. */
int ibvx_query_gid(struct ibv_context *ctx, uint32_t port, uint32_t index, uint32_t attr_mask,
		   struct ibv_gid_entry *entry);

/* A zero member matches everything. */
struct ibvx_gid_filter {
	size_t size;	    /* sizeof, so that the struct can grow */
	int family;	    /* AF_INET or AF_INET6 */
	uint32_t type_mask; /* 1 << enum ibv_gid_type */
	const char *subnet; /* "198.51.100.0/24" */
	const char *netdev;
};

/* The GID most likely to reach a peer. filter may be NULL. ENODATA if nothing fits. */
int ibvx_select_gid(struct ibv_context *ctx, uint32_t port, const struct ibvx_gid_filter *filter,
		    struct ibv_gid_entry *entry);

/* Capabilities */

/*
 * Over netlink, with no device open. Port 0 asks for the device's mask. A port's has
 * port_cap_flags2 in bits 32 to 47; ENODATA where the kernel reports none, as on Ethernet.
 */
int ibvx_query_cap_flags(const char *device, uint32_t port, uint64_t *flags);

/* These return the name of a bit of those masks, or NULL if it has none. */
const char *ibvx_device_cap_name(unsigned int bit);
const char *ibvx_port_cap_name(unsigned int bit);

struct ibvx_calc_caps {
	uint32_t calc_matrix;
	uint32_t max_vector_count;
	uint32_t max_chunk_size; /* the bytes of one vector */
	uint32_t op_cap;	 /* 1 << enum ibvx_calc_op */
};

struct ibvx_device_attr {
	uint32_t response_length; /* bytes filled in: whole members only */
	uint32_t reserved;
	uint64_t cap_flags;
	struct ibvx_calc_caps calc_caps;
};

/* On a device without CALC, response_length ends before calc_caps. */
int ibvx_query_device(struct ibv_context *ctx, struct ibvx_device_attr *attr, size_t attr_size);

/* Calculations: wr's scatter list holds the vectors, and the result is its payload. */

enum ibvx_calc_op {
	IBVX_CALC_ADD = 1,
	IBVX_CALC_MAX,
	IBVX_CALC_AND,
	IBVX_CALC_OR,
	IBVX_CALC_XOR,
	IBVX_CALC_MIN,
	IBVX_CALC_SWAP_ENDIANNESS,
};

enum ibvx_calc_type {
	IBVX_CALC_INT32,
	IBVX_CALC_UINT32,
	IBVX_CALC_INT64,
	IBVX_CALC_UINT64,
	IBVX_CALC_FLOAT32,
	IBVX_CALC_FLOAT64,
};

int ibvx_post_calc(struct ibv_qp *qp, const struct ibv_send_wr *wr, enum ibvx_calc_op op,
		   enum ibvx_calc_type type);

/* matrix: rows by num_sge bytes over GF(2^8), polynomial 0x11d. Each row gives one vector. */
int ibvx_post_calc_matrix(struct ibv_qp *qp, const struct ibv_send_wr *wr, const uint8_t *matrix,
			  uint32_t rows);

/* Rates. An unknown code or text is EINVAL; a buffer that is too small, ENOSPC. */

/* The values of active_speed_ex. */
enum ibvx_lane_speed {
	IBVX_LANE_SDR = 1 << 0,
	IBVX_LANE_DDR = 1 << 1,
	IBVX_LANE_QDR = 1 << 2,
	IBVX_LANE_FDR10 = 1 << 3,
	IBVX_LANE_FDR = 1 << 4,
	IBVX_LANE_EDR = 1 << 5,
	IBVX_LANE_HDR = 1 << 6,
	IBVX_LANE_NDR = 1 << 7,
	IBVX_LANE_XDR = 1 << 8,
};

/* The values of active_width. */
enum ibvx_width {
	IBVX_WIDTH_1X = 1 << 0,
	IBVX_WIDTH_4X = 1 << 1,
	IBVX_WIDTH_8X = 1 << 2,
	IBVX_WIDTH_12X = 1 << 3,
	IBVX_WIDTH_2X = 1 << 4,
};

struct ibvx_link {
	uint32_t lane_speed; /* enum ibvx_lane_speed */
	uint32_t width;	     /* enum ibvx_width */
};

#define IBVX_RATE_TEXT_SIZE 32

/* Tells XDR from NDR on every libibverbs. Codes that are newer than this library pass through. */
int ibvx_query_port_link(struct ibv_context *ctx, uint32_t port, struct ibvx_link *link);

/* Nominal rates, and sysfs' text for them: 56000 and "56 Gb/sec (4X FDR)". */
int ibvx_link_to_mbps(const struct ibvx_link *link, uint64_t *mbps);
int ibvx_link_from_mbps(uint64_t mbps, uint32_t width, struct ibvx_link *link);
int ibvx_link_to_text(const struct ibvx_link *link, char *text, size_t size);
int ibvx_link_from_text(const char *text, struct ibvx_link *link);

/* Path rate codes (enum ibv_rate, and newer ones): 12 is 56250 Mb/s and "56 Gb/sec". */
int ibvx_rate_to_mbps(uint32_t rate, uint64_t *mbps);
int ibvx_rate_from_mbps(uint64_t mbps, uint32_t *rate);
int ibvx_rate_to_text(uint32_t rate, char *text, size_t size);
int ibvx_rate_from_text(const char *text, uint32_t *rate);

struct ibvx_port_info {
	struct ibvx_link active;
	uint32_t supported_speeds; /* masks of enum ibvx_lane_speed */
	uint32_t enabled_speeds;
};

/* data: the 64 bytes of a PortInfo attribute, as they are on the wire. */
int ibvx_decode_port_info(const void *data, size_t size, struct ibvx_port_info *info);

#ifdef __cplusplus
}
#endif

#endif
