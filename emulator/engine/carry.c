/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A small send can travel inside its completion, which spares a system call. Until it is polled
 * its buffer is stale, so whatever else is about to touch that memory first delivers it.
 */
#include "engine/service.h"
#include "engine/views.h"

static RARE bool enlist(struct cq_entry *cq)
{
	struct process_entry *process = ENTRY(processes, cq->process);

	for (uint32_t i = 0; i < CARRYING_CQS; i++) {
		uint32_t vacant = 0;
		uint32_t count = atomic_load(&process->carrying_count);

		if (load_relaxed(&process->carrying[i]) ||
		    !atomic_compare_exchange_strong(&process->carrying[i], &vacant, cq->id))
			continue;
		while (count <= i &&
		       !atomic_compare_exchange_weak(&process->carrying_count, &count, i + 1))
			;
		store_relaxed(&cq->carried_low, UINT64_MAX);
		store_relaxed(&cq->carried_high, 0);
		cq->carrying = true;
		return true;
	}
	return false;
}

bool carry_admit(struct cq_entry *cq, const struct span *target)
{
	if (!process_alive(cq->process) || (!cq->carrying && !enlist(cq)))
		return false;
	if (target->address < load_relaxed(&cq->carried_low))
		store_relaxed(&cq->carried_low, target->address);
	if (target->address + target->length > load_relaxed(&cq->carried_high))
		store_relaxed(&cq->carried_high, target->address + target->length);
	return true;
}

static struct softhca_cqe *next_carrier(struct cq_entry *cq, struct softhca_ring *ring)
{
	uint32_t pending = cq_pending(cq, ring);

	if (cq->produced - cq->settled > pending)
		cq->settled = cq->produced - pending;
	for (; cq->settled != cq->produced; cq->settled++) {
		struct softhca_cqe *cqe = ring_slot(ring, &cq->ring, cq->settled);

		if (cqe->carried)
			return cqe;
	}
	return NULL;
}

static bool deliver_all(struct cq_entry *cq, struct softhca_ring *ring)
{
	struct softhca_cqe *cqe;

	while ((cqe = next_carrier(cq, ring))) {
		uint32_t length = *(volatile uint8_t *)&cqe->carried;
		struct span to = { cqe->carried_addr, length, cq->process, NULL, NULL };
		struct span from = span_of(cqe->payload, length);

		if (length <= sizeof(cqe->payload) &&
		    copy_spans(&to, 1, &from, 1, 0) == COPY_UNREACHABLE)
			return false;
		cqe->carried = 0;
		cq->settled++;
	}
	return true;
}

static bool take_poll_lock(struct softhca_ring *ring)
{
	for (unsigned int i = 0; i < 256; i++) {
		if (!load_relaxed(&ring->poll_lock) && !atomic_exchange(&ring->poll_lock, 1))
			return true;
		cpu_relax();
	}
	return false;
}

bool carry_settle_cq(struct cq_entry *cq)
{
	struct softhca_ring *ring;
	bool settled = false;

	if (!cq->carrying || !process_alive(cq->process))
		return true;
	ring = cq_ring(cq);
	if (!ring)
		return false;
	if (!next_carrier(cq, ring))
		return true;
	cq->settling = true;
	if (take_poll_lock(ring)) {
		settled = deliver_all(cq, ring);
		atomic_store_explicit(&ring->poll_lock, 0, memory_order_release);
	}
	cq->settling = false;
	return settled;
}

bool carry_settle(uint32_t process, uint64_t address, uint64_t length)
{
	const struct process_entry *entry = ENTRY(processes, process);
	uint32_t count = load_relaxed(&entry->carrying_count);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t id = load_relaxed(&entry->carrying[i]);
		struct cq_entry *cq = ENTRY(cqs, id);
		uint64_t low = load_relaxed(&cq->carried_low);
		bool settled;

		if (!id || address >= load_relaxed(&cq->carried_high) ||
		    (address < low && length <= low - address))
			continue;
		if (!lock_take(&cq->lock))
			return false;
		settled = cq->id != id || carry_settle_cq(cq);
		lock_release(&cq->lock);
		if (!settled)
			return false;
	}
	return true;
}
