/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps each outstanding request's plan and site, and checks what a program does meanwhile. */
#include "control/clock.h"
#include "strict/internal.h"

#include <inttypes.h>
#include <opcodes.h>
#include <stdlib.h>
#include <sys/param.h>

/* A longer SGE is summed in this many stretches, spread from its first byte to its last. */
#define STRETCH_SIZE (UINT32_C(64) << 10)
#define MAX_STRETCHES 16
#define FARTHEST_LOOK 256 /* along a send queue */

struct request_record {
	struct plan plan;
	struct site *site;
	uint64_t checksum, refused_at;
	bool fresh; /* its doorbell is being served */
	bool reads_a_result, has_checksum, has_run, came_before_rtr;
};

struct qp_record {
	uint32_t id, ordinal;
	uint32_t posts, completions;
	bool uses_cm, has_read;
	struct list busy_link; /* it may have requests outstanding */
	struct request_record requests[];
};

static struct qp_record *qps[MODEL_MAX_QPS];
static struct list busy_qps = LIST_INIT(busy_qps);

struct subject subject;

static struct qp_record *qp_record(uint32_t id)
{
	struct qp_record *qp = qps[id % MODEL_MAX_QPS];

	return qp && qp->id == id ? qp : NULL;
}

int strict_qp_create(uint32_t id)
{
	const struct qp_config *config = engine_qp_config(id);
	size_t slots = (size_t)config->send_ring.index_mask + 1;
	struct qp_record *qp = calloc(1, sizeof(*qp) + slots * sizeof(*qp->requests));

	if (!qp)
		return -ENOMEM;
	qp->id = id;
	qp->ordinal = process_record(config->owner.process)->qps_made++;
	list_init(&qp->busy_link);
	qps[id % MODEL_MAX_QPS] = qp;
	return 0;
}

void strict_qp_destroy(uint32_t id)
{
	struct qp_record *qp = qp_record(id);

	if (!qp)
		return;
	list_remove(&qp->busy_link);
	free(qp);
	qps[id % MODEL_MAX_QPS] = NULL;
}

void strict_qp_uses_cm(uint32_t id)
{
	if (qp_record(id))
		qp_record(id)->uses_cm = true;
}

uint64_t qp_flush_delay(uint32_t qp_num)
{
	return choose_flush_delay(qp_record(qp_num)->ordinal);
}

uint64_t qp_junk(uint32_t qp_num)
{
	struct qp_record *qp = qp_record(qp_num);

	return choose_junk(qp->ordinal, qp->completions++);
}

/* A request, with what is safe to read of it. */
struct view {
	struct subject subject;
	struct request_record *record;
	const struct softhca_send_wqe *wqe;
	uint32_t does, sge_count, rkey;
	struct range remote;
};

static struct view view_of(uint32_t qp_num, uint32_t index)
{
	const struct qp_config *config = engine_qp_config(qp_num);
	const struct softhca_send_wqe *wqe = engine_send_wqe(qp_num, index);
	const struct operation *operation = operation_of(wqe->opcode);
	struct request_record *record =
		&qp_record(qp_num)->requests[index & config->send_ring.index_mask];
	struct view view = {
		{ qp_num, operation->name, wqe->wr_id, .site = record->site },
		record,
		wqe,
		.does = operation->flags,
	};
	uint32_t length = view.does & OP_ATOMIC ? sizeof(uint64_t) : wqe->dma.length;

	if (wqe->opcode == SOFTHCA_WR_FLUSH)
		return view;
	if (!(wqe->send_flags & IBV_SEND_INLINE) && !(view.does & OP_LOCAL) &&
	    wqe->opcode != SOFTHCA_WR_ATOMIC_WRITE)
		view.sge_count = MIN(wqe->dma.num_sge, config->max_send_sge);
	if (view.does & (OP_WRITES | OP_READS | OP_ATOMIC)) {
		view.rkey = view.does & OP_ATOMIC ? wqe->atomic.rkey : wqe->rdma.rkey;
		view.remote =
			(struct range){ wqe->rdma.remote_addr, wqe->rdma.remote_addr + length };
	}
	return view;
}

static bool fetches(const struct view *view)
{
	return view->does & (OP_READS | OP_ATOMIC);
}

static bool is_fenced(const struct view *view)
{
	return view->wqe->send_flags & IBV_SEND_FENCE;
}

/* Whether it has yet to touch memory. */
static bool is_outstanding(const struct view *view, uint32_t index)
{
	struct send_window window = engine_send_window(view->subject.qp_num);

	return view->record->plan.unread || ((index - window.executed) & window.mask) <
						    ((window.tail - window.executed) & window.mask);
}

struct subject_text subject_text(const struct subject *about)
{
	struct subject_text result;

	/* A large wr_id is usually a pointer. */
	snprintf(result.text, sizeof(result.text),
		 about->wr_id >> 24 ? "%s %#" PRIx64 " on QP %#x" : "%s %" PRIu64 " on QP %#x",
		 about->name, about->wr_id, about->qp_num);
	return result;
}

#define report(kind, view, events, format, ...)                                                    \
	strict_report(kind, &engine_qp_config((view)->subject.qp_num)->owner, events, "%s" format, \
		      subject_text(&(view)->subject).text, ##__VA_ARGS__)
#define POSTED(view)                           \
	{                                      \
		"posted", (view)->record->site \
	}

static struct range range_of(const struct softhca_sge *sge)
{
	return (struct range){ sge->addr, sge->addr + sge->length };
}

static bool buffers_overlap(const struct view *a, const struct view *b)
{
	for (uint32_t i = 0; i < a->sge_count; i++)
		for (uint32_t j = 0; j < b->sge_count; j++)
			if (ranges_overlap(range_of(&a->wqe->sge[i]), range_of(&b->wqe->sge[j])))
				return true;
	return false;
}

/* A responder executes atomics in order, so those need no fence between them. */
static const char *conflict(const struct view *later, const struct view *earlier)
{
	if (!fetches(later) && buffers_overlap(later, earlier))
		return "sends bytes that have yet to arrive from";
	if (later->does & (OP_WRITES | OP_ATOMIC) && !(later->does & earlier->does & OP_ATOMIC) &&
	    later->rkey == earlier->rkey && ranges_overlap(later->remote, earlier->remote))
		return "overwrites bytes that are still needed by";
	return NULL;
}

static void check_fence(const struct view *view, uint32_t index)
{
	struct send_window window = engine_send_window(view->subject.qp_num);
	uint32_t behind = (index - window.unfinished) & window.mask;
	bool fenced = is_fenced(view);

	/* It may, for all that is known of the requests that are too far away. */
	view->record->reads_a_result = behind > FARTHEST_LOOK;
	for (uint32_t i = index - 1, left = MIN(behind, FARTHEST_LOOK); left--; i--) {
		struct view earlier = view_of(view->subject.qp_num, i);
		const char *verb = fetches(&earlier) && is_outstanding(&earlier, i) ?
					   conflict(view, &earlier) :
					   NULL;

		view->record->reads_a_result |= verb && buffers_overlap(view, &earlier);
		if (verb && !fenced)
			report(FINDING_MISSING_FENCE, view,
			       EVENTS(POSTED(view), { "the other posted", earlier.record->site }),
			       " %s an earlier %s", verb, earlier.subject.name);
		fenced |= is_fenced(&earlier);
	}
}

void request_posted(uint32_t qp_num, uint32_t index)
{
	struct qp_record *qp = qp_record(qp_num);
	/* A new site takes long to note, so it comes before the plan's delay starts. */
	struct site *site = call_site();
	struct view view;

	qp->requests[index] = (struct request_record){
		.plan = choose_plan(engine_send_wqe(qp_num, index), qp->ordinal, qp->posts++),
		.site = site,
		.fresh = true,
	};
	if (list_empty(&qp->busy_link))
		list_append(&busy_qps, &qp->busy_link);
	view = view_of(qp_num, index);
	if (qp->has_read && engine_qp_status(qp_num).state < IBV_QPS_SQE)
		check_fence(&view, index);
	qp->has_read |= fetches(&view);
}

struct plan *request_plan(uint32_t qp_num, uint32_t index)
{
	return &qp_record(qp_num)->requests[index].plan;
}

static bool add_stretch(uint32_t qp_num, struct softhca_sge sge, uint64_t *sum)
{
	static uint64_t words[STRETCH_SIZE / sizeof(uint64_t)];
	size_t count = howmany(sge.length, sizeof(*words));

	words[count - 1] = 0;
	if (!engine_read_source(qp_num, sge, words))
		return false;
	/* Each step is reversible, so no change to a single word is missed. */
	for (size_t i = 0; i < count; i++)
		*sum = ((*sum << 29 | *sum >> 35) ^ words[i]) * 0x9e3779b97f4a7c15;
	return true;
}

/* False if the source cannot be read, which fails the request anyway. */
static bool sum_source(const struct view *view, uint64_t *sum)
{
	*sum = 0;
	subject = view->subject;
	for (uint32_t i = 0; i < view->sge_count; i++) {
		struct softhca_sge sge = view->wqe->sge[i];
		uint32_t size = MIN(sge.length, STRETCH_SIZE);
		uint64_t count = MIN(howmany((uint64_t)sge.length, STRETCH_SIZE), MAX_STRETCHES);

		for (uint64_t j = 0; j < count; j++) {
			uint64_t offset = j ? (sge.length - size) * j / (count - 1) : 0;

			if (!add_stretch(subject.qp_num,
					 (struct softhca_sge){ sge.addr + offset, size, sge.lkey },
					 sum))
				return false;
		}
	}
	return true;
}

void strict_after_doorbell(uint32_t qp_num)
{
	struct send_window window = engine_send_window(qp_num);
	uint32_t waiting = (window.tail - window.executed) & window.mask, fresh;
	uint64_t began = clock_ns(), spent;

	if (engine_qp_status(qp_num).state >= IBV_QPS_SQE)
		return;
	for (fresh = 0; fresh < waiting; fresh++) {
		struct view view = view_of(qp_num, window.tail - 1 - fresh);
		struct request_record *record = view.record;

		if (!record->fresh)
			break;
		record->fresh = false;
		record->has_checksum = !fetches(&view) && !record->reads_a_result &&
				       sum_source(&view, &record->checksum);
	}
	/* The poster waits for these checks, which can take longer than a request's delay. */
	spent = clock_ns() - began;
	for (; fresh; fresh--) {
		struct plan *plan = request_plan(qp_num, (window.tail - fresh) & window.mask);

		if (plan->start_at)
			plan->start_at += spent;
	}
}

/* An adapter issues all the reads that it has, up to a fence or its own limit. */
static void check_read_depth(const struct view *view, uint32_t index)
{
	uint32_t qp_num = view->subject.qp_num;
	const struct qp_attr *attr = engine_qp_attr(qp_num);
	struct send_window window = engine_send_window(qp_num);
	uint32_t allowed = engine_qp_attr(attr->dest_qp_num)->max_dest_rd_atomic;
	uint32_t ahead = (index - window.unfinished) & window.mask;
	uint32_t count =
		MIN((window.tail - window.unfinished) & window.mask, ahead + FARTHEST_LOOK);
	uint32_t depth = 0;

	if (!qp_record(attr->dest_qp_num) || !allowed || attr->max_rd_atomic <= allowed)
		return;
	for (uint32_t i = 0; i < count; i++) {
		struct view other = view_of(qp_num, window.unfinished + i);

		if (i > ahead && is_fenced(&other))
			break;
		depth += fetches(&other) && is_outstanding(&other, window.unfinished + i);
	}
	if (depth > allowed)
		report(FINDING_READ_DEPTH, view, EVENTS(POSTED(view)),
		       " is one of %u reads or atomics outstanding; its max_rd_atomic is %u, but the max_dest_rd_atomic of QP %#x is %u",
		       MIN(depth, attr->max_rd_atomic), attr->max_rd_atomic, attr->dest_qp_num,
		       allowed);
}

void request_running(uint32_t qp_num, uint32_t index)
{
	struct view view = view_of(qp_num, index);
	struct request_record *record = view.record;
	uint64_t sum;

	subject = view.subject;
	if (fetches(&view) && !record->has_run)
		check_read_depth(&view, index);
	record->has_run = true;
	if (!record->has_checksum || record->plan.landed || !sum_source(&view, &sum) ||
	    sum == record->checksum)
		return;
	record->has_checksum = false;
	report(FINDING_SOURCE_CHANGED, &view, EVENTS(POSTED(&view)),
	       ": its buffer changed before the adapter had read it");
}

void request_stepped(uint32_t qp_num, uint32_t index, enum step_result result)
{
	struct view view = view_of(qp_num, index);
	struct request_record *record = view.record;
	uint32_t peer = engine_qp_attr(qp_num)->dest_qp_num;

	if (result == STEP_BEFORE_RTR)
		record->came_before_rtr = true;
	if (result == STEP_SUCCEEDED && record->came_before_rtr && !qp_record(qp_num)->uses_cm)
		report(FINDING_SENT_BEFORE_RTR, &view, EVENTS(POSTED(&view)),
		       " reached QP %#x before that was in RTR, and only a retry saved it", peer);
	if (result != STEP_NO_RECEIVE)
		return;
	if (!record->refused_at)
		record->refused_at = clock_ns();
	if (clock_ns() - record->refused_at >= STALL_NS)
		report(FINDING_STALL, &view, EVENTS(POSTED(&view)),
		       " has waited 2 s for QP %#x to have a receive posted", peer);
}

/* A peer may lose a race with a deregistration, so an rkey counts only within one process. */
static bool names(const struct view *view, enum object_kind kind, uint32_t id, uint32_t process)
{
	const struct qp_config *config = engine_qp_config(view->subject.qp_num);
	const struct softhca_send_wqe *wqe = view->wqe;

	if (kind == OBJECT_AH)
		return config->type == IBV_QPT_UD && wqe->ud.ah_num == id;
	if (wqe->opcode == IBV_WR_BIND_MW)
		return wqe->bind.mr_lkey >> KEY_TAG_BITS == id ||
		       wqe->bind.mw_rkey >> KEY_TAG_BITS == id;
	if (wqe->opcode == IBV_WR_LOCAL_INV)
		return wqe->imm_data >> KEY_TAG_BITS == id;
	for (uint32_t i = 0; i < view->sge_count; i++)
		if (wqe->sge[i].length && wqe->sge[i].lkey >> KEY_TAG_BITS == id)
			return true;
	return view->remote.start != view->remote.end && view->rkey >> KEY_TAG_BITS == id &&
	       config->owner.process == process && !view->record->plan.landed;
}

void strict_check_destroy(enum object_kind kind, uint32_t id, uint32_t process)
{
	static const char *const nouns[OBJECT_KIND_COUNT] = {
		[OBJECT_MR] = "a memory region",
		[OBJECT_MW] = "a memory window",
		[OBJECT_AH] = "the address handle",
	};

	if (!nouns[kind])
		return;
	list_for_each(node, &busy_qps) {
		uint32_t qp_num = container_of(node, struct qp_record, busy_link)->id;
		struct send_window window = engine_send_window(qp_num);

		if (window.unfinished == window.tail)
			list_remove(node);
		if (engine_qp_status(qp_num).state >= IBV_QPS_SQE)
			continue;
		for (uint32_t i = window.unfinished; i != window.tail; i = (i + 1) & window.mask) {
			struct view view = view_of(qp_num, i);

			if (is_outstanding(&view, i) && names(&view, kind, id, process))
				report(FINDING_DESTROYED_IN_FLIGHT, &view,
				       EVENTS({ "destroyed", call_site() }, POSTED(&view)),
				       ": %s that it names was destroyed before it had run",
				       nouns[kind]);
		}
	}
}
