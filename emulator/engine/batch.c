/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A system call costs far more than a small write, so a run of them shares one. Anything unusual
 * ends the run, and is left to the ordinary path with its errors and retries.
 */
#include "engine/transfer.h"
#include "engine/views.h"

#define MAX_WRITES 64
#define MAX_WRITE_SIZE 16384
/* Entry 0 is copy_vectors()'s. Here, a write has its body and its tail. */
#define MAX_HERE (1 + 2 * MAX_WRITES)
#define MAX_THERE (1 + MAX_WRITES)

struct batch {
	uint32_t process;
	uint32_t writes, packets;
	uint64_t bytes;
	uint32_t here_count, there_count;
	struct iovec here[MAX_HERE];
	struct iovec there[MAX_THERE];
};

static bool is_plain_write(const struct qp_entry *qp, const struct softhca_send_wqe *wqe)
{
	return wqe->opcode == IBV_WR_RDMA_WRITE && wqe->dma.length <= MAX_WRITE_SIZE &&
	       !(qp->extension && wqe->calc_op);
}

static void add_write(struct batch *batch, const struct span *from, const struct span *to)
{
	uint8_t *source = from->pointer ? from->pointer : (uint8_t *)(uintptr_t)from->address;
	uint32_t body = from->length > COPY_TAIL_SIZE ? from->length - COPY_TAIL_SIZE : 0;
	struct iovec *last = &batch->there[batch->there_count - 1];

	if (body)
		batch->here[batch->here_count++] = (struct iovec){ source, body };
	batch->here[batch->here_count++] = (struct iovec){ source + body, from->length - body };
	if (batch->writes && (uintptr_t)last->iov_base + last->iov_len == to->address)
		last->iov_len += to->length;
	else
		batch->there[batch->there_count++] =
			(struct iovec){ (void *)(uintptr_t)to->address, to->length };
	batch->process = to->process;
	batch->bytes += to->length;
	batch->writes++;
}

static bool try_to_add(struct transfer *transfer, struct batch *batch,
		       const struct softhca_send_wqe *wqe)
{
	const struct span *from = &transfer->local.spans[0];
	struct span to;

	if (!is_plain_write(transfer->qp, wqe) || gather(transfer, wqe) != DONE ||
	    transfer->request.opcode != IBV_WR_RDMA_WRITE || transfer->scratch ||
	    transfer->local.count != 1 || (!from->pointer && from->process != local.self))
		return false;
	if (connected_check(transfer) != DONE || connected_target(transfer, &to) != DONE ||
	    to.pointer || to.process == local.self ||
	    (batch->writes && to.process != batch->process))
		return false;
	add_write(batch, from, &to);
	batch->packets += packets_of(to.length, transfer->qp->log2_mtu);
	return true;
}

static bool runs_undisturbed(const struct transfer *transfer)
{
	const struct qp_entry *qp = transfer->qp;
	const struct qp_entry *peer = transfer->peer;

	return peer->dest_qp_num == qp->id && peer->responder.psn == qp->requester.psn &&
	       !load_relaxed(&port_entry(qp->port)->paced_mbps) &&
	       !load_relaxed(&port_entry(peer->port)->paced_mbps);
}

static uint32_t run_batch(struct transfer *transfer, struct softhca_ring *ring, uint32_t queued)
{
	const struct qp_entry *qp = transfer->qp;
	struct batch batch;

	batch.writes = batch.packets = 0;
	batch.bytes = 0;
	batch.here_count = batch.there_count = 1;
	while (batch.writes < queued && batch.writes < MAX_WRITES &&
	       try_to_add(transfer, &batch,
			  ring_slot(ring, &qp->send_ring, qp->requester.executed + batch.writes)))
		;
	if (batch.writes < 2 ||
	    copy_vectors(batch.process, true, batch.here, batch.here_count, batch.there,
			 batch.there_count) != (ssize_t)batch.bytes)
		return 0;
	transfer->operation = operation_of(IBV_WR_RDMA_WRITE);
	connected_account(transfer, batch.writes, batch.bytes, batch.packets);
	return batch.writes;
}

uint32_t batch_writes(struct transfer *transfer, struct softhca_ring *ring)
{
	const struct qp_entry *qp = transfer->qp;
	const struct requester *requester = &qp->requester;
	uint32_t queued = (requester->tail - requester->executed) & qp->send_ring.index_mask;
	uint32_t done = 0;

	if (queued < 2 || (qp->type != IBV_QPT_RC && qp->type != IBV_QPT_UC) || faults_armed() ||
	    local.is_supervisor || requester->route_generation != local.tables->generation ||
	    !is_plain_write(qp, ring_slot(ring, &qp->send_ring, requester->executed)) ||
	    connected_enter(transfer) != DONE)
		return 0;
	if (runs_undisturbed(transfer))
		done = run_batch(transfer, ring, queued);
	connected_leave(transfer);
	return done;
}
