/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A short way for the requests whose speed is all overhead: small sends, which travel in their
 * completion, and small writes, a run of which shares one system call. It takes only requests that
 * are sure to succeed. Everything else is left, untouched, to the general path and its errors.
 */
#include "engine/service.h"
#include "engine/transfer.h"
#include "engine/views.h"

#define MAX_WRITES 64

struct express {
	struct qp_entry *qp, *peer;
	uint32_t heat_time;
};

/* The bytes that a request sends, in this process. */
struct source {
	uint8_t *bytes;
	uint32_t length;
	const struct key_entry *region; /* NULL for inline data */
};

static bool is_open_road(const struct qp_entry *qp, const struct qp_entry *peer)
{
	uint32_t state = load_relaxed(&peer->state);

	return load_relaxed(&peer->id) == qp->dest_qp_num &&
	       (state == IBV_QPS_RTS || state == IBV_QPS_RTR) && route_is_known(qp, peer) &&
	       peer->dest_qp_num == load_relaxed(&qp->id) &&
	       peer->responder.psn == qp->requester.psn &&
	       !load_relaxed(&port_entry(qp->port)->paced_mbps) &&
	       !load_relaxed(&port_entry(peer->port)->paced_mbps);
}

static bool find_source(const struct qp_entry *qp, const struct softhca_send_wqe *slot,
			uint32_t most, struct source *source)
{
	const volatile struct softhca_send_wqe *wqe = slot;
	struct softhca_sge sge;

	if (qp->extension && wqe->calc_op)
		return false;
	if (wqe->send_flags & IBV_SEND_INLINE) {
		*source = (struct source){ (uint8_t *)slot->sge, wqe->dma.length, NULL };
		return source->length - 1 < most && source->length <= qp->max_inline;
	}
	sge_list_read(&sge, slot->sge, 1);
	if (wqe->dma.num_sge != 1 || sge.length - 1 >= most)
		return false;
	source->region = region_granting(sge.lkey, qp->pd, 0, sge.addr, sge.length);
	if (!source->region || source->region->region.process != local.self)
		return false;
	source->bytes = (uint8_t *)(uintptr_t)region_address(source->region, sge.addr);
	source->length = sge.length;
	return true;
}

static bool find_receive(const struct express *express, const struct receive_queue *queue,
			 const struct softhca_recv_wqe *wqe, struct span *target)
{
	struct softhca_sge sge;

	sge_list_read(&sge, wqe->sge, 1);
	if (wqe->dma.num_sge != 1 || sge.length < target->length)
		return false;
	target->region = region_granting(sge.lkey, queue->pd, IBV_ACCESS_LOCAL_WRITE, sge.addr,
					 target->length);
	if (!target->region || !heat_is_hot(target->region, express->heat_time))
		return false;
	target->address = region_address(target->region, sge.addr);
	target->process = target->region->region.process;
	return true;
}

static bool carry_to(const struct express *express, struct srq_entry *srq,
		     const struct softhca_send_wqe *wqe, const struct source *source)
{
	const struct qp_entry *qp = express->qp;
	struct qp_entry *peer = express->peer;
	struct receive_queue *queue = srq ? &srq->queue : &peer->responder.queue;
	struct softhca_ring *ring = srq ? srq_ring(srq) : receive_ring(peer);
	struct cq_entry *cq = ENTRY(cqs, peer->recv_cq);
	bool immediate = wqe->opcode == IBV_WR_SEND_WITH_IMM;
	struct span target = { .length = source->length };
	const struct softhca_recv_wqe *receive;

	if (!ring || (queue->head == queue->known_tail && !receives_posted(queue, ring)))
		return false;
	receive = ring_slot(ring, &queue->ring, queue->head);
	if (!cq->extension || load_relaxed(&cq->overrun) ||
	    !find_receive(express, queue, receive, &target) || target.process != cq->process ||
	    target.process == local.self || !cq_enter(cq))
		return false;
	if (!carry_admit(cq, &target)) {
		lock_release(&cq->lock);
		return false;
	}
	cq_complete(cq, &(struct completion){
				.wr_id = receive->wr_id,
				.byte_len = source->length,
				.imm_data = immediate ? wqe->imm_data : 0,
				.qp_num = qp->dest_qp_num,
				.src_qp = peer->dest_qp_num,
				.pkey_index = peer->pkey_index,
				.slid = source_lid(&qp->path),
				.opcode = IBV_WC_RECV,
				.wc_flags = immediate ? IBV_WC_WITH_IMM : 0,
				.sl = qp->path.sl,
				.solicited = wqe->send_flags & IBV_SEND_SOLICITED,
				.source = { srq ? peer->srq : qp->dest_qp_num, srq },
				.carried_length = (uint8_t)source->length,
				.carried = source->bytes,
				.carried_addr = target.address,
			});
	receive_taken(peer, srq, ring);
	return true;
}

static uint32_t run_send(const struct express *express, const struct softhca_send_wqe *wqe)
{
	struct srq_entry *srq = express->peer->srq ? ENTRY(srqs, express->peer->srq) : NULL;
	struct source source;
	bool carried;

	if (!find_source(express->qp, wqe, SOFTHCA_CQE_MAX_CARRIED, &source) ||
	    (source.region && !heat_is_hot(source.region, express->heat_time)) ||
	    (srq && !lock_take(&srq->lock)))
		return 0;
	carried = carry_to(express, srq, wqe, &source);
	if (srq)
		lock_release(&srq->lock);
	if (carried)
		connected_account(express->qp, express->peer, OP_SENDS, 1, source.length, 1);
	return carried;
}

/* Entry 0 of each list is copy_vectors()'s. Here, a write has its body and its tail. */
struct batch {
	uint32_t process;
	uint32_t writes;
	uint64_t bytes;
	uint32_t here_count, there_count;
	struct iovec here[1 + 2 * MAX_WRITES];
	struct iovec there[1 + MAX_WRITES];
};

static void add_vectors(struct batch *batch, const struct source *from, uint64_t to)
{
	uint32_t body = from->length > COPY_TAIL_SIZE ? from->length - COPY_TAIL_SIZE : 0;
	struct iovec *last = &batch->there[batch->there_count - 1];

	if (body)
		batch->here[batch->here_count++] = (struct iovec){ from->bytes, body };
	batch->here[batch->here_count++] =
		(struct iovec){ from->bytes + body, from->length - body };
	if (batch->writes && (uintptr_t)last->iov_base + last->iov_len == to)
		last->iov_len += from->length;
	else
		batch->there[batch->there_count++] =
			(struct iovec){ (void *)(uintptr_t)to, from->length };
}

static bool add_write(const struct express *express, struct batch *batch,
		      const struct softhca_send_wqe *slot, uint32_t most)
{
	const volatile struct softhca_send_wqe *wqe = slot;
	uint64_t iova = wqe->rdma.remote_addr;
	const struct key_entry *region;
	struct source source;
	uint64_t address;

	if (wqe->opcode != IBV_WR_RDMA_WRITE || !find_source(express->qp, slot, most, &source))
		return false;
	region = region_granting(wqe->rdma.rkey, express->peer->pd, IBV_ACCESS_REMOTE_WRITE, iova,
				 source.length);
	/* The general path can reach this process's memory, and much that is shared, with no call.
	 */
	if (!region || region->region.process == local.self ||
	    load_relaxed(&region->backing) > BACKING_SHARED ||
	    (batch->writes && region->region.process != batch->process))
		return false;
	batch->process = region->region.process;
	address = region_address(region, iova);
	if (!carry_settle(batch->process, address, source.length))
		return false;
	add_vectors(batch, &source, address);
	batch->bytes += source.length;
	batch->writes++;
	return true;
}

/* The longest message that is one packet of a size that all agree on. */
static uint32_t one_packet(const struct qp_entry *qp, const struct qp_entry *peer)
{
	uint32_t sizes[] = { 1U << peer->log2_mtu, load_relaxed(&port_entry(qp->port)->mtu),
			     load_relaxed(&port_entry(peer->port)->mtu) };
	uint32_t least = 1U << qp->log2_mtu;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
		least = sizes[i] < least ? sizes[i] : least;
	return least;
}

static __attribute__((noinline, flatten)) uint32_t
run_writes(const struct express *express, struct softhca_ring *ring, uint32_t queued)
{
	struct qp_entry *qp = express->qp;
	uint32_t most = one_packet(qp, express->peer);
	struct batch batch;

	if (!(express->peer->access & IBV_ACCESS_REMOTE_WRITE))
		return 0;
	batch.writes = 0;
	batch.bytes = 0;
	batch.here_count = 1;
	batch.there_count = 1;
	while (batch.writes < queued && batch.writes < MAX_WRITES &&
	       add_write(express, &batch,
			 ring_slot(ring, &qp->send_ring, qp->requester.executed + batch.writes),
			 most))
		;
	if (batch.writes < 2 ||
	    copy_vectors(batch.process, true, batch.here, batch.here_count, batch.there,
			 batch.there_count) != (ssize_t)batch.bytes)
		return 0;
	connected_account(qp, express->peer, OP_WRITES, batch.writes, batch.bytes, batch.writes);
	return batch.writes;
}

uint32_t express_run(struct qp_entry *qp, struct softhca_ring *ring)
{
	const struct requester *requester = &qp->requester;
	const struct softhca_send_wqe *wqe = ring_slot(ring, &qp->send_ring, requester->executed);
	uint32_t queued = (requester->tail - requester->executed) & qp->send_ring.index_mask;
	bool sends = wqe->opcode == IBV_WR_SEND || wqe->opcode == IBV_WR_SEND_WITH_IMM;
	bool writes = wqe->opcode == IBV_WR_RDMA_WRITE && queued > 1;
	struct express express = { qp, ENTRY(qps, qp->dest_qp_num), 0 };
	uint32_t done = 0;

	if ((qp->type != IBV_QPT_RC && qp->type != IBV_QPT_UC) || !(sends || writes) ||
	    (sends && wqe->dma.length > SOFTHCA_CQE_MAX_CARRIED) ||
	    !lock_take(&express.peer->responder.lock))
		return 0;
	express.heat_time = heat_clock();
	if (is_open_road(qp, express.peer))
		done = sends ? run_send(&express, wqe) : run_writes(&express, ring, queued);
	lock_release(&express.peer->responder.lock);
	return done;
}
