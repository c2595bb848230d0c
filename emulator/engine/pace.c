/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Paced links: a message books its time on each one that it crosses, and lands when that is over.
 */
#include "engine/clock.h"
#include "engine/transfer.h"

/* A queue that had work all along may make up for this much time lost to scheduling. */
#define CATCH_UP_NS (50 * NS_PER_MS)

static uint64_t book(_Atomic uint64_t *free_at, uint64_t mbps, uint32_t bytes, uint64_t earliest)
{
	uint64_t start = atomic_load(free_at);
	uint64_t end;

	if (!mbps)
		return 0;
	do
		end = (start > earliest ? start : earliest) +
		      (uint64_t)bytes * 8 * NS_PER_US / mbps;
	while (!atomic_compare_exchange_weak(free_at, &start, end));
	return end;
}

static enum outcome book_links(struct transfer *transfer, uint32_t peer_port)
{
	struct attempt *attempt = &transfer->qp->requester.attempt;
	bool reads = transfer->operation->flags & OP_READS;
	struct port_entry *from = port_entry(reads ? peer_port : transfer->qp->port);
	struct port_entry *to = port_entry(reads ? transfer->qp->port : peer_port);
	uint64_t from_mbps = load_relaxed(&from->paced_mbps);
	uint64_t to_mbps = load_relaxed(&to->paced_mbps);
	uint64_t now, earliest, sent, received;

	if (attempt->paced)
		return DONE;
	attempt->paced = true;
	now = clock_ns();
	earliest = transfer->backlogged ? now - CATCH_UP_NS : now;
	sent = book(&from->transmit_free_at, from_mbps, transfer->local.length, earliest);
	received = book(&to->receive_free_at, to_mbps, transfer->local.length, earliest);
	attempt->wake_at = sent > received ? sent : received;
	if (attempt->wake_at <= now)
		return DONE;
	attempt->wait = WAIT_DELAY;
	return WAITING;
}

enum outcome pace(struct transfer *transfer, uint32_t peer_port)
{
	if (!load_relaxed(&port_entry(transfer->qp->port)->paced_mbps) &&
	    !load_relaxed(&port_entry(peer_port)->paced_mbps))
		return DONE;
	return book_links(transfer, peer_port);
}
