/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memories of a fabric's processes: ways into them, keys to them, and copies between them. */
#ifndef EMULATOR_ENGINE_MEMORY_MEMORY_H
#define EMULATOR_ENGINE_MEMORY_MEMORY_H

#include "engine/explain.h"
#include "engine/thread.h"

/* Bytes in one process. */
struct span {
	uint64_t address;
	uint32_t length; /* never 0 in a list */
	uint32_t process;
	uint8_t *pointer;	  /* where they may be touched from here, or NULL */
	struct key_entry *region; /* NULL in the engine's own memory */
};

/* A scatter list, with room for a routing header. */
struct buffer {
	uint32_t count;
	uint32_t length;
	struct span spans[MODEL_MAX_SGE + 1];
};

static inline struct span span_of(const void *bytes, uint32_t length)
{
	return (struct span){ (uintptr_t)bytes, length, local.process, (uint8_t *)bytes, NULL };
}

static inline void buffer_set(struct buffer *buffer, const void *bytes, uint32_t length)
{
	buffer->count = length != 0;
	buffer->length = length;
	buffer->spans[0] = span_of(bytes, length);
}

/* copy.c */

/* Keeps only length bytes from offset on. The buffer has that many. */
OUT_OF_LINE void buffer_slice(struct buffer *buffer, uint32_t offset, uint32_t length);

enum copy_result {
	COPY_DONE,
	COPY_BAD_SOURCE, /* not mapped */
	COPY_BAD_TARGET,
	COPY_SOURCE_GONE, /* its process has ended, or has become another program */
	COPY_TARGET_GONE,
	COPY_BLOCKED, /* the supervisor must do the rest */
};

enum copy_flags {
	COPY_TAILS_LAST = 1 << 0,  /* for a target that spins on the end of a message */
	COPY_EARNS_TRUST = 1 << 1, /* for the other process's region too */
};

/* The target has as many bytes as the source. */
struct copy {
	const struct span *to, *from;
	uint32_t from_count;
	unsigned int flags;
	uint32_t moved; /* bytes from the start that have been stored */
};

OUT_OF_LINE enum copy_result copy_spans(struct thread *self, struct copy *copy);
enum copy_result copy_span(struct thread *self, struct span to, struct span from);

/* What a failed copy means, when the requester's buffer is its source or its target. */
RARE enum outcome copy_failed(struct response *response, enum copy_result result,
			      bool local_is_source, enum ibv_wc_status remote_status);

/* processes.c: what reaches another process's memory, opened on first use. */

struct remote_process {
	_Atomic uint32_t id;
	_Atomic uint32_t users;
	_Atomic int memory_fd;
	_Atomic int pid; /* 0 unless process_vm_readv() and process_vm_writev() can reach it */
	uint64_t canary;
};

/*
 * Both move bytes between this process and that one, and return how many, or a negative errno.
 * -EAGAIN means that this thread cannot.
 *
 * The first is process_vm_writev() or process_vm_readv(), which honour page protection, on the
 * thread's lists from entry 1 on. It gives -EPERM where it is not allowed, and 0 if the process is
 * there and the first byte faults.
 */
ssize_t process_move_list(struct thread *self, uint32_t process, bool write, uint32_t here_count,
			  uint32_t there_count);
/* The second moves the thread's segment through /proc/PID/mem. It gives -ESRCH if that is gone. */
ssize_t process_move_segment(struct thread *self, uint32_t process, bool write, uint64_t address);

/* As engine_access_memory(), in any thread. */
int process_access(struct thread *self, uint32_t process, bool write, void *bytes, uint64_t address,
		   size_t size);

void processes_trim(void);
void processes_forget(void);

/* mappings.c: other processes' regions, where their owners mapped them shared. */

#define MAX_MAPPINGS 1024

struct mapping {
	_Atomic uint32_t serial; /* the region's; stored last; 0 in a free slot */
	uint32_t region;
	uint8_t *first_byte; /* NULL if mapping failed, which is not tried again */
	void *memory;
	size_t size; /* 0 for a System V segment */
};

/* Where the first byte of another process's shared region is in this one, or NULL. */
OUT_OF_LINE uint8_t *mapping_of(struct key_entry *region);
void mappings_trim(void);

/* rings.c */

/* A ring in this process. */
struct ring_map {
	uint64_t serial;
	struct softhca_ring *header;
	uint32_t mask, log2_slot_size;
};

#define RING_UNMAPPED ((struct ring_map){ .serial = UINT64_MAX })

RARE bool ring_remap(struct thread *self, struct ring_map *map, const struct ring *ring);
void rings_trim(void);

/* With the lock of the ring's object. False if the supervisor must do the work. */
static ALWAYS_INLINE bool ring_update(struct thread *self, struct ring_map *map,
				      const struct ring *ring)
{
	if (likely(map->serial == ring->serial))
		return true;
	return ring_remap(self, map, ring);
}

static inline void *ring_slot(const struct ring_map *map, uint32_t index)
{
	return map->header->slots + ((size_t)(index & map->mask) << map->log2_slot_size);
}

/* How many slots ahead a ring that another CPU uses is fetched. */
#define PREFETCH_DISTANCE 6

/* attach.c */

/*
 * Guards mapping, opening and trimming. Its holder may have been interrupted or cancelled, so this
 * gives up after a while and returns false.
 */
bool map_lock(void);
void map_unlock(void);
/* Ask this after seeing that something has ended, and before unmapping it. */
bool may_unmap(void);
/* mmap(), for memory that mlockall() must neither fill nor count. NULL on failure. */
void *map_sparse(size_t size, int flags, int fd, uint64_t offset);

/* trust.c */

/* Copies in a row that have succeeded. */
struct streak {
	_Atomic uint32_t serial, last_copy, copies;
};

uint32_t trust_clock(void);
bool is_trusted(const struct thread *self, const struct key_entry *region);
void trust_add_copy(const struct thread *self, const struct key_entry *region);
void trust_withdraw(const struct key_entry *region);

/* keys.c */

struct key_use {
	uint32_t pd;
	uint32_t access;		  /* what the key must allow */
	const struct qp_entry *responder; /* NULL for an lkey */
	const char *what;		  /* "write" */
};

/* Fails with REM_ACCESS_ERR for an rkey, and LOC_PROT_ERR for an lkey. */
enum outcome key_resolve(struct thread *self, struct key_use use, struct softhca_sge sge,
			 struct span *span, struct response *response);

static inline struct softhca_sge sge_read(const struct softhca_sge *sge)
{
	return (struct softhca_sge){ read_once(sge->addr), read_once(sge->length),
				     read_once(sge->lkey) };
}

/* A scatter list in a ring, and the bytes of it that are wanted. */
struct sge_list {
	const struct softhca_sge *sges;
	uint32_t count;
	uint32_t skip, most;
	uint64_t length; /* of the whole list; set even on failure */
};

enum outcome keys_resolve_list(struct thread *self, struct key_use use, struct sge_list *list,
			       struct buffer *buffer, struct response *response);

/* Call this after invalidating a key, and then keys_are_released() with its result. */
uint64_t keys_revoke(void);
bool keys_are_released(struct thread *self, uint32_t pd, uint64_t epoch);

/* Call this before resolving the keys of a piece. It ends the thread's use of earlier ones. */
static inline void keys_release(struct thread *self)
{
	store_release(&self->key_epoch, load_acquire(&local.tables->key_epoch));
}

/* windows.c. The caller holds the responder's lock of qp. */

/* *epoch is 0 at first, and is kept while the outcome is BLOCKED. */
enum outcome window_bind(struct thread *self, const struct qp_entry *qp,
			 const struct softhca_send_wqe *slot, uint64_t *epoch,
			 struct response *response);
RARE enum outcome window_check_invalidation(const struct qp_entry *qp, uint32_t key,
					    enum ibv_wc_status status, struct response *response);
RARE bool window_invalidate(struct thread *self, uint32_t key);

/* inline_recv.c */

/* Notes that the CQ is about to hold a payload for target. False if it cannot. */
bool inline_recv_admit(struct cq_entry *cq, const struct span *target);

/* The payloads for a queue or a region. Members that are 0 select all. */
struct inline_filter {
	uint32_t qp_num, srq, lkey;
};

/* These are false when blocked. Call the first before any other access to the bytes. */
bool inline_recv_clear(struct thread *self, const struct span *span);
/* In the supervisor. */
bool inline_recv_cancel(struct cq_entry *cq, struct inline_filter filter);
bool inline_recv_cancel_region(const struct key_entry *region);

/* In the supervisor: lists a CQ if it has asked for that, and unlists one that ends. */
void inline_recv_list_cq(struct cq_entry *cq);
void inline_recv_remove_cq(struct cq_entry *cq);
/* For a process that has ended, whose CQs take no more payloads. */
void inline_recv_remove_process(struct process_entry *process);
/* Unlists the CQs that hold no payload, and have had none since the last sweep. */
void inline_recv_sweep(void);

#endif
