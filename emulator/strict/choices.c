/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a seed decides. Choices depend on the order of objects and requests, never on the clock. */
#include "control/clock.h"
#include "strict/internal.h"

#include <opcodes.h>
#include <sys/param.h>

/*
 * A behaviour strikes each of a QP's first requests, and later ones ever more rarely, down to one
 * in 256. So a mistake that is made once is met, and a long run is hardly slowed.
 */
#define ALWAYS_STRUCK 32
#define RAREST_AFTER (256 * ALWAYS_STRUCK)
#define REQUESTS_PER_OBJECT 4 /* what each earlier QP of the process counts for */

#define PIECE_ALIGNMENT 64
#define LATENESS_PER_BYTE_NS 8
#define MOST_FOR_SIZE_NS (4 * NS_PER_MS)

/* Delays lie between these and four times as much. */
static const uint32_t least_us[BEHAVIOUR_COUNT] = {
	[BEHAVIOUR_LATE_REQUESTS] = 100,    [BEHAVIOUR_PIECES] = 100,
	[BEHAVIOUR_OVERTAKEN_READS] = 750,  [BEHAVIOUR_RELAXED_WRITES] = 250,
	[BEHAVIOUR_LATE_COMPLETIONS] = 750, [BEHAVIOUR_LATE_FLUSHES] = 2000,
	[BEHAVIOUR_SLOW_ARMING] = 750,	    [BEHAVIOUR_SLOW_POSTING] = 100,
	[BEHAVIOUR_SLOW_RTR] = 1000,	    [BEHAVIOUR_LATE_ESTABLISHED] = 10000,
};

static uint64_t draw(enum behaviour behaviour, uint32_t object, uint32_t number)
{
	return strict_hash(strict.seed, behaviour, (uint64_t)object << 32 | number);
}

static uint32_t delay_of(enum behaviour behaviour, uint64_t bits)
{
	uint64_t least = least_us[behaviour] * NS_PER_US;

	return strict_has(behaviour) ? (uint32_t)(least + (bits >> 32) % (3 * least)) : 0;
}

/* 0 if it does not strike. */
static uint32_t choose_delay(enum behaviour behaviour, uint32_t object, uint32_t number)
{
	uint64_t age = MIN((uint64_t)object * REQUESTS_PER_OBJECT + number + 1, RAREST_AFTER);
	uint64_t bits = draw(behaviour, object, number);

	return (uint32_t)bits % age < ALWAYS_STRUCK ? delay_of(behaviour, bits) : 0;
}

/* The ends of a connection often run the same code, and must not be delayed alike. */
uint32_t strict_delay(enum behaviour behaviour, uint32_t process)
{
	uint32_t number, delay;

	/* An object can outlive its process, whose record may be another's by now. */
	if (!strict_has(behaviour) || !process_find(process))
		return 0;
	number = process_record(process)->delays[behaviour]++;
	delay = choose_delay(behaviour, 0, number);
	if (behaviour == BEHAVIOUR_SLOW_RTR && (draw(behaviour, 1, number) + process) % 2)
		return 0;
	return delay;
}

int strict_pause_before(enum behaviour behaviour, struct request *request)
{
	if (!request->repeated)
		request->reply.pause_ns = strict_delay(behaviour, request->process->id);
	return request->reply.pause_ns ? -ERESTART : 0;
}

/* Each QP has a speed of its own, and a long message is later than a short one. */
static uint64_t lateness(uint32_t length, uint32_t object, uint32_t number)
{
	uint64_t delay = choose_delay(BEHAVIOUR_LATE_REQUESTS, object, number);

	if (!delay)
		return 0;
	return (delay << draw(BEHAVIOUR_LATE_REQUESTS, object, UINT32_MAX) % 4) +
	       MIN((uint64_t)length * LATENESS_PER_BYTE_NS, MOST_FOR_SIZE_NS);
}

struct plan choose_plan(const struct softhca_send_wqe *wqe, uint32_t object, uint32_t number)
{
	uint32_t does = operation_of(wqe->opcode)->flags, length = wqe->dma.length;
	uint64_t late = lateness(length, object, number);
	struct plan plan = { .hold_ns = choose_delay(BEHAVIOUR_LATE_COMPLETIONS, object, number) };
	uint32_t delay = choose_delay(BEHAVIOUR_PIECES, object, number);

	if (delay && length > PIECE_ALIGNMENT) {
		plan.piece_size = roundup(length / (2 + delay % 3), PIECE_ALIGNMENT);
		/* A message that must be cut finer anyway would take too long with pauses. */
		plan.pause_ns = length <= 1U << 20 ? delay : 0;
	}
	delay = does & OP_READS ? choose_delay(BEHAVIOUR_OVERTAKEN_READS, object, number) : 0;
	plan.overtakable = delay;
	plan.hold_ns += delay;
	if (does & OP_WRITES && engine_key_is_relaxed(wqe->rdma.rkey)) {
		/* It waits, so that the write that is to pass it can be posted. */
		delay = choose_delay(BEHAVIOUR_RELAXED_WRITES, object, number);
		plan.relaxed = delay;
		plan.pause_ns = MAX(plan.pause_ns, delay);
		late += delay;
	}
	plan.start_at = late ? clock_ns() + late : 0;
	return plan;
}

uint64_t choose_flush_delay(uint32_t object)
{
	return delay_of(BEHAVIOUR_LATE_FLUSHES, draw(BEHAVIOUR_LATE_FLUSHES, object, 0));
}

uint64_t choose_junk(uint32_t object, uint32_t number)
{
	return strict_has(BEHAVIOUR_JUNK) ? draw(BEHAVIOUR_JUNK, object, number) : 0;
}
