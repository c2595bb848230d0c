/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Copies between scatter lists, by the cheapest way that cannot fault. */
#include "engine/memory/memory.h"

#include <sys/param.h>

/* /proc/PID/mem copies twice, but starts sooner than process_vm_*(). */
#define PROC_MEM_IS_FASTER_UP_TO 4096
/*
 * The last bytes of a message, which land after all the others. The kernel's copy may store them
 * again. On x86 it would not repeat a last byte that was copied alone, but that would tear an
 * aligned word of 8 bytes. Without FSRM it may tear a shorter word in any case.
 */
#define TAIL_SIZE 8U
/* The kernel moves less than 2 GiB a call. */
#define MAX_SEGMENT (UINT32_C(1) << 30)
#define BOUNCE_SIZE (256U * 1024)
#define ALIAS_PERIOD 4096U

/* A place in a list. */
struct cursor {
	const struct span *span;
	uint32_t offset;
};

/* A copy under way. A segment of it is contiguous on both sides. */
struct walk {
	struct cursor to, from;
	const struct span *end; /* of the source */
	unsigned int flags;
};

static void span_advance(struct span *span, uint32_t bytes)
{
	span->address += bytes;
	span->length -= bytes;
	if (span->pointer)
		span->pointer += bytes;
}

void buffer_slice(struct buffer *buffer, uint32_t offset, uint32_t length)
{
	const struct span *from = buffer->spans;

	buffer->count = 0;
	buffer->length = length;
	for (; length; from++) {
		struct span span = *from;
		uint32_t skipped = MIN(offset, span.length);

		offset -= skipped;
		span_advance(&span, skipped);
		span.length = MIN(span.length, length);
		length -= span.length;
		if (span.length)
			buffer->spans[buffer->count++] = span;
	}
}

static inline uint32_t left_at(struct cursor cursor)
{
	return cursor.span->length - cursor.offset;
}

static inline uint64_t address_at(struct cursor cursor)
{
	return cursor.span->address + cursor.offset;
}

static inline bool is_here(struct cursor cursor)
{
	return cursor.span->pointer || cursor.span->process == local.process;
}

static inline uint8_t *pointer_at(struct cursor cursor)
{
	return cursor.span->pointer ? cursor.span->pointer + cursor.offset :
				      (uint8_t *)(uintptr_t)address_at(cursor);
}

static inline void cursor_advance(struct cursor *cursor, uint32_t bytes)
{
	cursor->offset += bytes;
	if (cursor->offset == cursor->span->length)
		*cursor = (struct cursor){ cursor->span + 1, 0 };
}

static inline uint32_t segment_length(const struct walk *walk)
{
	return MIN(MIN(left_at(walk->to), left_at(walk->from)), MAX_SEGMENT);
}

/* By at most one segment. */
static inline void walk_advance(struct walk *walk, uint32_t bytes)
{
	cursor_advance(&walk->to, bytes);
	cursor_advance(&walk->from, bytes);
}

static inline uint32_t segment_tail(const struct walk *walk, uint32_t length)
{
	return walk->flags & COPY_TAILS_LAST && length > TAIL_SIZE ? TAIL_SIZE : 0;
}

/*
 * AMD's string copy is twenty times slower when the target lies just after the source, modulo a
 * page. malloc() and mmap() give such pairs, so those go by way of the stack.
 */
static OUT_OF_LINE uint32_t copy_aliased(struct thread *self, uint8_t *to, const uint8_t *from,
					 uint32_t length)
{
	uint8_t room[2 * ALIAS_PERIOD];
	uint8_t *stage =
		room + ((uintptr_t)from + ALIAS_PERIOD / 2 - (uintptr_t)room) % ALIAS_PERIOD;
	uint32_t done = 0;

	while (done < length && !is_preempted(self)) {
		size_t size = MIN(length - done, ALIAS_PERIOD);

		done += guarded_copy(self, to + done, stage,
				     guarded_copy(self, stage, from + done, size));
	}
	return done;
}

/* The tail is one aligned store, so that a flag or an atomic's word is never seen torn. */
static uint32_t copy_directly(struct thread *self, uint8_t *to, const uint8_t *from,
			      uint32_t length)
{
	uint32_t tail = TAIL_SIZE;
	bool aliased =
		length > CACHE_LINE && ((uintptr_t)to - (uintptr_t)from - 1) % ALIAS_PERIOD < 31;
	uint32_t body, done;
	union {
		uint8_t u8;
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
	} last;

	while (tail > length || (uintptr_t)(to + length) % tail)
		tail /= 2;
	body = length - tail;
	done = aliased ? copy_aliased(self, to, from, body) : guarded_copy(self, to, from, body);
	if (done < body || is_preempted(self))
		return done;
	softhca_copy_small(&last, from + body, tail);
	return guarded_store_sized(self, to + body,
				   tail == 8 ? last.u64 :
				   tail == 4 ? last.u32 :
				   tail == 2 ? last.u16 :
					       last.u8,
				   tail) ?
		       length :
		       body;
}

/* Fills the thread's lists with the segments from here on that one call can move. */
static uint32_t list_segments(struct iovecs *lists, struct walk *walk, bool write,
			      uint32_t *here_count, uint32_t *there_count)
{
	uint32_t process = (write ? walk->to : walk->from).span->process;
	struct iovec *here = lists->here + 1, *there = lists->there;
	uint64_t there_end = 0;
	uint32_t total = 0;

	for (uint32_t count = 0; count < MAX_IOVECS && walk->from.span != walk->end; count++) {
		struct cursor near = write ? walk->from : walk->to;
		struct cursor far = write ? walk->to : walk->from;
		uint32_t length = segment_length(walk);
		uint32_t body = length - segment_tail(walk, length);

		if (count && (far.span->process != process || far.span->pointer || !is_here(near) ||
			      length > MAX_SEGMENT - total))
			break;
		*here++ = (struct iovec){ pointer_at(near), body };
		if (body < length)
			*here++ = (struct iovec){ pointer_at(near) + body, length - body };
		if (count && there_end == address_at(far))
			there->iov_len += length;
		else
			*++there = (struct iovec){ (void *)(uintptr_t)address_at(far), length };
		there_end = address_at(far) + length;
		total += length;
		walk_advance(walk, length);
	}
	*here_count = (uint32_t)(here - lists->here);
	*there_count = (uint32_t)(there + 1 - lists->there);
	return total;
}

static void credit(const struct thread *self, struct cursor first, struct cursor end)
{
	for (const struct span *span = first.span; span < end.span + !!end.offset; span++)
		if (span->region && !span->pointer)
			trust_add_copy(self, span->region);
}

/* The kernel has moved all from start to end without a fault. */
static void earn_trust(struct thread *self, const struct walk *start, const struct walk *end,
		       bool write, bool far_too)
{
	if (write || far_too)
		credit(self, start->from, end->from);
	if (!write || far_too)
		credit(self, start->to, end->to);
}

static void withdraw_trust(const struct walk *walk)
{
	if (walk->to.span->region)
		trust_withdraw(walk->to.span->region);
	if (walk->from.span->region)
		trust_withdraw(walk->from.span->region);
}

/* This reaches write-protected pages too, as an adapter does, where the kernel lets it. */
static enum copy_result copy_by_proc_mem(struct thread *self, struct walk *walk, bool write,
					 uint32_t *moved)
{
	struct cursor near = write ? walk->from : walk->to;
	struct cursor far = write ? walk->to : walk->from;
	uint32_t length = segment_length(walk);
	uint32_t tail = segment_tail(walk, length);
	uint32_t first = tail ? length - tail : 0;
	ssize_t result;

	self->iovecs.segment[0] = (struct iovec){ pointer_at(near), first };
	self->iovecs.segment[1] = (struct iovec){ pointer_at(near) + first, length - first };
	result = process_move_segment(self, far.span->process, write, address_at(far));
	if (result > 0) {
		walk_advance(walk, (uint32_t)result);
		*moved += (uint32_t)result;
		return COPY_DONE;
	}
	if (result == -EAGAIN)
		return COPY_BLOCKED;
	withdraw_trust(walk);
	if (result == -ESRCH)
		return write ? COPY_TARGET_GONE : COPY_SOURCE_GONE;
	/* EFAULT is about this side, and any other error about that one. */
	return (result == -EFAULT) == write ? COPY_BAD_SOURCE : COPY_BAD_TARGET;
}

static void walk_skip(struct walk *walk, uint32_t bytes)
{
	for (uint32_t step; bytes; bytes -= step) {
		step = MIN(bytes, segment_length(walk));
		walk_advance(walk, step);
	}
}

/* The kernel does not say on which side a copy has faulted. */
static RARE enum copy_result blame(struct thread *self, struct cursor from)
{
	bool here = is_here(from);
	uint8_t byte;

	return process_access(self, here ? local.process : from.span->process, false, &byte,
			      here ? (uintptr_t)pointer_at(from) : address_at(from), 1) == -EFAULT ?
		       COPY_BAD_SOURCE :
		       COPY_BAD_TARGET;
}

/* One side is in this process: the source if write, else the target. */
static enum copy_result copy_by_kernel(struct thread *self, struct walk *walk, bool write,
				       uint32_t *moved)
{
	const struct walk start = *walk;
	const struct span *far = (write ? walk->to : walk->from).span;
	uint32_t process = far->process;
	/* Pinned pages keep the protection that they were registered with, and these do not. */
	bool on_demand = far->region && far->region->grant.access & IBV_ACCESS_ON_DEMAND;
	/* Only process_vm_*() show that plain stores would be allowed. */
	bool far_too = walk->flags & COPY_EARNS_TRUST || process == local.process;
	uint32_t here_count, there_count;
	uint32_t total = list_segments(&self->iovecs, walk, write, &here_count, &there_count);
	ssize_t listed = -EPERM;
	enum copy_result result;

	if (far_too || on_demand || here_count > 2 || total > PROC_MEM_IS_FASTER_UP_TO)
		listed = process_move_list(self, process, write, here_count, there_count);
	if (listed == (ssize_t)total) {
		*moved += total;
		earn_trust(self, &start, walk, write, far_too);
		return COPY_DONE;
	}
	*walk = start;
	if (listed > 0) {
		walk_skip(walk, (uint32_t)listed);
		*moved += (uint32_t)listed;
		return COPY_DONE;
	}
	if (!listed || listed == -EFAULT)
		withdraw_trust(walk);
	if (!listed && on_demand)
		return blame(self, walk->from);
	result = copy_by_proc_mem(self, walk, write, moved);
	if (result == COPY_DONE)
		earn_trust(self, &start, walk, write, far_too && listed == -EPERM);
	return result;
}

/* Moves some of what is left, of which at least one side is in this process. */
static enum copy_result copy_some(struct thread *self, struct walk *walk, uint32_t *moved)
{
	uint32_t length, done;

	if (!walk->to.span->pointer || !walk->from.span->pointer)
		return copy_by_kernel(self, walk, is_here(walk->from) && !walk->to.span->pointer,
				      moved);
	length = segment_length(walk);
	done = copy_directly(self, pointer_at(walk->to), pointer_at(walk->from), length);
	walk_advance(walk, done);
	*moved += done;
	return done == length ? COPY_DONE : COPY_BLOCKED;
}

static enum copy_result copy_all(struct thread *self, struct walk walk, uint32_t *moved)
{
	enum copy_result result = COPY_DONE;

	while (result == COPY_DONE && walk.from.span != walk.end)
		result = copy_some(self, &walk, moved);
	return result;
}

/* Neither side is here. Only the supervisor, which has one thread, does this. */
static enum copy_result copy_by_bounce(struct thread *self, struct walk *walk, uint32_t *moved)
{
	static uint8_t bounce[BOUNCE_SIZE];
	uint32_t length = MIN(segment_length(walk), BOUNCE_SIZE);
	struct span to = *walk->to.span, from = *walk->from.span, middle = span_of(bounce, length);
	uint32_t read = 0, written = 0;
	enum copy_result result;

	if (!local.is_supervisor)
		return COPY_BLOCKED;
	span_advance(&to, walk->to.offset);
	span_advance(&from, walk->from.offset);
	to.length = from.length = length;
	result = copy_all(self, (struct walk){ { &middle, 0 }, { &from, 0 }, &from + 1, 0 }, &read);
	if (result == COPY_DONE)
		result = copy_all(
			self, (struct walk){ { &to, 0 }, { &middle, 0 }, &middle + 1, walk->flags },
			&written);
	walk_advance(walk, written);
	*moved += written;
	return result;
}

enum copy_result copy_spans(struct thread *self, struct copy *copy)
{
	struct walk walk = {
		{ copy->to, 0 }, { copy->from, 0 }, copy->from + copy->from_count, copy->flags
	};
	enum copy_result result = COPY_DONE;

	while (result == COPY_DONE && walk.from.span != walk.end)
		result = is_here(walk.to) || is_here(walk.from) ?
				 copy_some(self, &walk, &copy->moved) :
				 copy_by_bounce(self, &walk, &copy->moved);
	return result;
}

enum copy_result copy_span(struct thread *self, struct span to, struct span from)
{
	return copy_spans(self, &(struct copy){ .to = &to, .from = &from, .from_count = 1 });
}

enum outcome copy_failed(struct response *response, enum copy_result result, bool local_is_source,
			 enum ibv_wc_status remote_status)
{
	bool source = result == COPY_BAD_SOURCE || result == COPY_SOURCE_GONE;
	bool gone = result == COPY_SOURCE_GONE || result == COPY_TARGET_GONE;
	const char *side = source == local_is_source ? "local" : "remote";

	if (result == COPY_BLOCKED)
		return BLOCKED;
	if (gone)
		give_reason(response, "the process that registered the %s buffer has ended", side);
	else
		give_reason(response, "the %s buffer is registered, but no longer mapped%s", side,
			    source ? "" : ", or write-protected");
	if (gone && source != local_is_source)
		return LOST;
	response->status = source == local_is_source ? IBV_WC_LOC_PROT_ERR : remote_status;
	return FAILED;
}
