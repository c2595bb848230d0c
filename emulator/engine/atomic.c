/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Compare-and-swap and fetch-and-add, atomic against each other (IBV_ATOMIC_HCA). */
#include "engine/transfer.h"

static enum copy_result update(const struct transfer *transfer, const struct span *target,
			       uint64_t *old)
{
	uint64_t operand = transfer->request.slot->atomic.compare_add;
	uint64_t value = transfer->request.slot->atomic.swap;
	struct span old_span = span_of(old, sizeof(*old));
	struct span new_span = span_of(&value, sizeof(value));
	enum copy_result result = copy_spans(&old_span, 1, target, 1, 0);

	if (result != COPY_DONE)
		return result;
	if (transfer->request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		value = *old + operand;
	else if (*old != operand)
		return COPY_DONE;
	result = copy_spans(target, 1, &new_span, 1, 0);
	/* To the caller the remote word is the source throughout. */
	if (result == COPY_BAD_TARGET)
		return COPY_BAD_SOURCE;
	return result == COPY_TARGET_GONE ? COPY_SOURCE_GONE : result;
}

/*
 * A word in private memory has one address, and its lock stays with its process, so that a stopped
 * process holds up no stranger. A shared one has many addresses, alike only within the page. A
 * region that may be shared takes both locks, since a private one may cover the same word.
 */
enum outcome atomic_execute(struct transfer *transfer, const struct span *target)
{
	size_t word = target->address / sizeof(uint64_t);
	bool maybe_shared = load_relaxed(&target->region->backing) != BACKING_PRIVATE;
	struct lock *own = &ENTRY(processes, target->process)->atomics[word % ATOMIC_STRIPES];
	struct lock *common = ENTRY(shared_atomics, word);
	enum copy_result result;

	if (!lock_take(own))
		return BLOCKED;
	if (maybe_shared && !lock_take(common)) {
		lock_release(own);
		return BLOCKED;
	}
	result = update(transfer, target, &transfer->qp->requester.attempt.atomic_result);
	if (maybe_shared)
		lock_release(common);
	lock_release(own);
	return result == COPY_DONE ? DONE :
				     copy_failed(transfer, result, false, IBV_WC_REM_ACCESS_ERR);
}
