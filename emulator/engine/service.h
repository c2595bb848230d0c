/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's objects, as the engine and the supervisor both drive them. */
#ifndef EMULATOR_ENGINE_SERVICE_H
#define EMULATOR_ENGINE_SERVICE_H

#include "engine/memory.h"

/* work.c */

/* Asks the supervisor to look at a slot. */
RARE void work_request(enum work_kind kind, uint32_t slot);
/* In the supervisor: takes every request. */
void work_take(void (*visit)(enum work_kind kind, uint32_t slot));

/* requester.c */

#define WAKE_NEVER UINT64_MAX
#define WAKE_BLOCKED 1

/*
 * Does whatever the queue pair can do now. Returns when there will be more: a time, WAKE_BLOCKED
 * or WAKE_NEVER. Outside the supervisor it has asked the supervisor for that already.
 */
uint64_t qp_run(uint32_t qp_num, bool doorbell);

/* failure.c */

/* Moves a queue pair to the error state. The caller holds one of its locks, and has it flushed. */
void qp_set_error(struct qp_entry *qp);
RARE void qp_raise_event(struct qp_entry *qp, enum ibv_event_type event);
/* Both need the requester's lock, and return false when blocked. */
bool qp_flush_sends(struct qp_entry *qp, struct softhca_ring *ring);
bool qp_flush_receives(struct qp_entry *qp);

/* completion.c */

struct completion {
	uint64_t wr_id;
	uint32_t byte_len, imm_data, qp_num, src_qp;
	uint16_t pkey_index, slid;
	uint8_t status, opcode, wc_flags, sl, dlid_path_bits, port_num;
	bool solicited;
	uint32_t sq_index;
	/* The receive that it consumes, in a queue that the caller has locked. */
	struct receive_source source;
	/* A payload for the poller to copy. */
	uint8_t carried_length;
	const void *carried;
	uint64_t carried_addr;
};

/* Locks a CQ that a living queue pair uses. False when blocked. */
bool cq_enter(struct cq_entry *cq);
/* Adds the completion to a CQ after cq_enter(), and unlocks it. False if it has overrun. */
bool cq_complete(struct cq_entry *cq, const struct completion *completion);
/* Completes the request at the head of a send queue. False when blocked. */
bool cq_complete_send(struct qp_entry *qp, struct softhca_ring *ring, enum ibv_wc_status status);

uint32_t cq_pending(const struct cq_entry *cq, const struct softhca_ring *ring);
RARE void cq_overrun(struct cq_entry *cq);
void cq_arm(struct cq_entry *cq, bool solicited_only);
/* Finishes what the CQ's last holder had committed when it died. */
void cq_recover(struct cq_entry *cq);

/* carry.c: small payloads travel in the completion, and reach their buffer when it is polled. */

/* With the CQ locked: may it carry the payload to this span? */
bool carry_admit(struct cq_entry *cq, const struct span *target);
/* With the CQ locked: delivers what it carries now. False when blocked. */
__attribute__((noinline)) bool carry_settle_cq(struct cq_entry *cq);
/* Delivers whatever is still on its way to these bytes. False when blocked. */
bool carry_settle(uint32_t process, uint64_t address, uint64_t length);

/* faults.c */

/* Counts a match, and tells whether the fault strikes it. */
bool fault_strikes(struct fault_entry *fault);
bool fault_selects(const struct fault_entry *fault, uint32_t device, uint32_t port, uint32_t qp_num,
		   uint32_t pid);

#endif
