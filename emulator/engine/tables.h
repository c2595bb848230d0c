/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The fabric's objects, in memory that the supervisor and every program share. The supervisor
 * creates and changes them, holding the object's locks; the engine moves them along.
 *
 * An id has 24 bits: a slot in the low ones, a generation above. A free slot has id 0.
 */
#ifndef EMULATOR_ENGINE_TABLES_H
#define EMULATOR_ENGINE_TABLES_H

#include "engine/lock.h"
#include "model/model.h"
#include "uverbs/counters.h"

#include <infiniband/verbs.h>
#include <softhca/rings.h>
#include <softhca/wire.h>
#include <stdalign.h>

#define CACHE_LINE 64
#define ID_BITS 24
#define ID_MASK ((UINT32_C(1) << ID_BITS) - 1)

#define MAX_PROCESSES 8192
#define MAX_CONTEXTS 32768
#define MAX_FAULTS 64
#define MAX_INLINE_DATA 512
#define MAX_MESSAGE_SIZE (UINT32_C(1) << 31)
#define MULTICAST_QPN 0xffffff
#define PSN_MASK 0xffffff
#define ATOMIC_STRIPES 8
#define SHARED_ATOMIC_LOCKS 512 /* the words in the smallest page */
#define CARRYING_CQS 16

/* A handle is an object's kind, and below it its id. */
enum object_kind {
	OBJECT_PD = 1,
	OBJECT_MR,
	OBJECT_MW,
	OBJECT_CQ,
	OBJECT_SRQ,
	OBJECT_QP,
	OBJECT_AH,
	OBJECT_XRCD,
	OBJECT_XRC_QP, /* one context's hold on an XRC target */
	OBJECT_KIND_COUNT,
};

/* Who made an object, for --explain and the selectors of faults. */
struct owner {
	uint32_t process;
	uint32_t pid;
	uint32_t session;
	char name[16];
};

/* Rings lie in their context's file, in windows that a peer maps whole. */
#define RING_WINDOW_SIZE (UINT64_C(4) << 20)

/* The ring's own header is the program's to overwrite, so its geometry is kept here. */
struct ring {
	uint64_t serial; /* never reused; 0 if there is no ring */
	uint64_t offset;
	uint32_t context;
	uint32_t size;
	uint32_t index_mask;
	uint32_t log2_slot_size;
};

struct process_entry {
	alignas(CACHE_LINE) _Atomic uint32_t id;
	uint32_t pid;
	uint64_t pid_namespace;
	uint64_t ipc_namespace;
	uint64_t canary;
	_Atomic uint32_t carrying_count;	 /* no slot from here on has been used */
	_Atomic uint32_t carrying[CARRYING_CQS]; /* CQs that may hold payloads for its memory */
	alignas(CACHE_LINE) struct lock atomics[ATOMIC_STRIPES];
};

struct context_entry {
	_Atomic uint32_t id;
	_Atomic bool usable; /* has a user context, on a device that still works */
};

struct gid_entry {
	uint8_t raw[16];
	uint8_t type; /* enum model_gid_type */
	bool used;
};

struct port_entry {
	alignas(CACHE_LINE) uint32_t device;
	uint8_t number;
	bool ethernet;
	uint8_t lmc;
	bool linked; /* not down */
	_Atomic bool active;
	_Atomic uint32_t lid;
	_Atomic uint32_t mtu;
	_Atomic uint64_t paced_mbps;  /* 0 if transfers take no time */
	uint32_t first_gid;	      /* in the fabric's array of them */
	_Atomic uint32_t gids_in_use; /* no slot from here on is used */
	struct softhca_calc_caps calc;
	_Atomic uint16_t pkeys[MODEL_MAX_PKEYS];
	alignas(CACHE_LINE) _Atomic uint64_t transmit_free_at, receive_free_at;
	/* Traffic is counted in the queue pairs while they live, and added here when they end. */
	_Atomic uint64_t counters[PORT_COUNTER_COUNT];
};

struct address {
	uint32_t port; /* in the fabric's array of them */
	uint32_t flow_label;
	uint16_t dlid;
	uint8_t sl, src_path_bits, static_rate;
	bool global;
	uint8_t sgid_index, sgid_type, hop_limit, traffic_class;
	uint8_t sgid[16], dgid[16];
};

struct ah_entry {
	_Atomic uint32_t id;
	uint32_t pd;
	struct address address;
};

enum key_kind {
	KEY_REGION,
	KEY_WINDOW_1 = IBV_MW_TYPE_1,
	KEY_WINDOW_2 = IBV_MW_TYPE_2,
};

/* What lies behind a region. Finding its file is slow, so that waits until peers use it. */
enum key_backing {
	BACKING_PRIVATE,
	BACKING_SHARED,	  /* but nobody else can map it */
	BACKING_UNSOUGHT, /* shared, and its file has not been looked for */
	BACKING_FILE,
	BACKING_SYSV,
};

/* A key is its entry's id, and below it a byte that changes whenever a window is bound. */
#define KEY_TAG_BITS 8

struct key_entry {
	_Atomic uint32_t key; /* 0 while it grants nothing; stored last, and read again after use */
	_Atomic uint32_t id;
	uint32_t pd;
	uint32_t access;
	uint64_t iova;
	uint64_t length;
	uint64_t address; /* of a region, in its process; of a window, as its region's iova */
	uint8_t kind;
	_Atomic uint8_t backing;
	_Atomic bool used; /* if never, deregistering need not wait for anybody */
	_Atomic uint8_t remote_uses;
	union {
		struct {
			uint32_t process;
			uint32_t sysv_id;
			uint32_t backing_serial; /* tells this backing from the slot's earlier ones
						  */
			uint64_t backing_offset;
		} region;
		struct {
			uint32_t region_key;  /* 0 while unbound */
			uint32_t qp_num;      /* type 2 */
			_Atomic bool retired; /* being deallocated: binds no more */
		} window;
	};
};

struct receive_queue {
	struct ring ring;
	uint32_t pd;
	uint32_t max_sge;
	uint32_t head;
	uint32_t known_tail; /* saves reading the producer's cache line for each message */
};

/* Names the queue that a completion takes a request from. */
struct receive_source {
	uint32_t id; /* of an SRQ or a QP; 0 for none */
	bool shared;
};

enum cq_arming {
	CQ_DISARMED,
	CQ_ARMED_SOLICITED,
	CQ_ARMED,
};

struct cq_entry {
	alignas(CACHE_LINE) struct lock lock;
	_Atomic uint32_t id;
	uint32_t produced;
	uint32_t known_consumed;
	uint32_t settled; /* no earlier entry still carries a payload */
	bool settling;
	/* Storing produced + 1 here commits a completion; the rest can then be redone. */
	_Atomic uint32_t staged;
	struct receive_source staged_source;
	uint32_t staged_head;

	alignas(CACHE_LINE) struct ring ring;
	uint32_t process;
	bool extension, timestamps, has_channel;
	bool carrying; /* listed in its process's entry */
	_Atomic bool overrun;
	_Atomic uint64_t carried_low, carried_high; /* around every payload ever carried */

	alignas(CACHE_LINE) _Atomic uint32_t arming;
	_Atomic uint32_t notifications; /* that the supervisor has yet to pass on */
};

struct srq_entry {
	alignas(CACHE_LINE) struct lock lock;
	_Atomic uint32_t id;
	uint32_t limit;
	struct receive_queue queue;
	uint32_t xrcd, cq; /* XRC only */
	_Atomic bool limit_reached;
};

/* Written under one lock, and read by the supervisor without it. */
struct traffic {
	_Atomic uint64_t messages;
	_Atomic uint64_t bytes_out, packets_out, bytes_in, packets_in;
};

enum send_wait {
	WAIT_NONE,
	WAIT_DELAY,
	WAIT_ACK,
	WAIT_RNR,
	WAIT_RECEIVER, /* over early if a receive is posted */
};

/* How far the oldest unfinished send has got. Zeroed for each new one. */
struct attempt {
	uint64_t wake_at;
	uint64_t first_refused_at;
	uint64_t atomic_result;
	uint32_t multicast_cursor;
	uint16_t faults_passed; /* 1 << enum fault_kind */
	uint8_t wait;
	uint8_t timeouts, rnr_naks;
	uint8_t failure; /* the status of its completion, once it has failed */
	bool paced, atomic_done;
};

struct requester {
	struct lock lock;
	_Atomic bool rung; /* a doorbell found the lock taken */
	/* Ring indices, in the order in which a request passes them. */
	uint32_t tail, executed, completed;
	uint32_t psn;
	/* The route to the peer was right when the fabric and the peer last changed. */
	uint32_t route_generation, route_peer_revision;
	struct attempt attempt;
	struct traffic traffic;
};

struct responder {
	struct lock lock;
	uint32_t psn;
	uint32_t streak; /* messages received since one found no receive and was dropped */
	bool established;
	struct receive_queue queue;
	struct traffic traffic;
	_Atomic uint64_t writes, reads, atomics;
};

struct qp_entry {
	alignas(CACHE_LINE) _Atomic uint32_t id; /* the QP number */
	_Atomic uint32_t state;
	_Atomic uint32_t revision;
	uint32_t context, pd, xrcd;
	uint32_t send_cq, recv_cq, srq;
	uint16_t max_inline;
	uint8_t type, max_send_sge, max_read_sge;
	bool signal_all, extension;
	bool drained_srq;	 /* LAST_WQE_REACHED has been raised */
	_Atomic uint32_t events; /* 1 << enum ibv_event_type, for the supervisor to pass on */
	struct ring send_ring;

	/* From here through path, modify_qp sets them and a reset zeroes them. */
	uint32_t port;
	uint32_t dest_qp_num, qkey, access;
	uint16_t pkey_index;
	uint8_t log2_mtu;
	uint8_t timeout, retry_cnt, rnr_retry, min_rnr_timer, max_rd_atomic, max_dest_rd_atomic;
	struct address path;

	struct owner owner;

	/* Apart, because different processes write them. */
	alignas(CACHE_LINE) struct requester requester;
	alignas(CACHE_LINE) struct responder responder;
};

struct attachment {
	_Atomic uint32_t qp_num; /* 0 in a free slot */
	uint16_t mlid;
	uint8_t mgid[16];
};

struct fault_entry {
	_Atomic bool armed;
	uint32_t device, port;
	struct fault_spec spec;
	_Atomic uint64_t matches;
};

/* Slots that need the supervisor. A summary bit stands for a word of leaves. */
#define WORK_SET_SLOTS MODEL_MAX_KEYS

struct work_set {
	_Atomic uint64_t summary[WORK_SET_SLOTS / 64 / 64];
	_Atomic uint64_t leaves[WORK_SET_SLOTS / 64];
};

enum work_kind {
	WORK_QP,
	WORK_CQ,
	WORK_SRQ,
	WORK_REGION, /* find out its backing */
	WORK_DEVICE_FATAL,
	WORK_FAULT,   /* it is used up */
	WORK_TRAFFIC, /* counters have changed */
	WORK_KIND_COUNT,
};

struct tables {
	uint64_t size;
	uint32_t port_count;
	bool has_ioctl;
	_Atomic uint32_t generation;	   /* counts changes to ports */
	_Atomic uint32_t fault_count;	   /* no slot from here on is armed */
	_Atomic uint32_t attachment_count; /* likewise */
	_Atomic bool traffic_noted; /* WORK_TRAFFIC has been requested since the last refresh */
	_Atomic bool explaining;    /* some session wants reasons */

	alignas(CACHE_LINE) _Atomic bool supervisor_asleep;
	_Atomic uint32_t work_kinds; /* 1 << enum work_kind */
	struct work_set work[WORK_KIND_COUNT];

	struct lock shared_atomics[SHARED_ATOMIC_LOCKS]; /* for memory that several processes map */
	struct fault_entry faults[MAX_FAULTS];
	struct attachment attachments[MODEL_MAX_MCAST_ATTACHMENTS];
	struct context_entry contexts[MAX_CONTEXTS];
	struct process_entry processes[MAX_PROCESSES];
	struct key_entry keys[MODEL_MAX_KEYS];
	struct ah_entry ahs[MODEL_MAX_AHS];
	struct srq_entry srqs[MODEL_MAX_SRQS];
	struct cq_entry cqs[MODEL_MAX_CQS];
	struct qp_entry qps[MODEL_MAX_QPS];
	struct port_entry ports[]; /* and after them, their GIDs */
};

/* The slot that an id would be in. Whether it still is there is the caller's to check. */
#define ENTRY(table, id) \
	(&local.tables   \
		  ->table[(id) % (sizeof(local.tables->table) / sizeof(local.tables->table[0]))])

static inline struct key_entry *key_entry(uint32_t key)
{
	return ENTRY(keys, key >> KEY_TAG_BITS);
}

static inline struct port_entry *port_entry(uint32_t port)
{
	return &local.tables->ports[port];
}

static inline struct gid_entry *port_gids(const struct port_entry *port)
{
	return (struct gid_entry *)port_entry(local.tables->port_count) + port->first_gid;
}

#define load_relaxed(pointer) atomic_load_explicit(pointer, memory_order_relaxed)
#define store_relaxed(pointer, value) atomic_store_explicit(pointer, value, memory_order_relaxed)

/* For a counter with one writer at a time, which needs no locked instruction. */
static inline void count_up(_Atomic uint64_t *counter, uint64_t amount)
{
	store_relaxed(counter, load_relaxed(counter) + amount);
}

static inline void count_on_port(uint32_t port, enum port_counter counter)
{
	atomic_fetch_add_explicit(&port_entry(port)->counters[counter], 1, memory_order_relaxed);
}

#endif
