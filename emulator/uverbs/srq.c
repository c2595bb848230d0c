/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared receive queues, basic and XRC. */
#include "engine/views.h"
#include "uverbs/command.h"
#include "uverbs/queues.h"
#include "uverbs/xrc.h"

#include <string.h>

static struct srq_entry *entry_of(const struct object *object)
{
	return ENTRY(srqs, object->id);
}

void srq_service(struct srq *srq)
{
	if (atomic_exchange(&entry_of(&srq->object)->limit_reached, false))
		event_source_send(&srq->object.async, IBV_EVENT_SRQ_LIMIT_REACHED);
}

static int teardown_srq(struct object *object)
{
	struct srq *srq = container_of(object, struct srq, object);
	struct srq_entry *entry = entry_of(object);
	size_t after_lock = offsetof(struct srq_entry, id);

	if (!lock_take(&entry->lock))
		return -ERESTART;
	arena_free(&object->context->arena, &entry->queue.ring);
	memset((char *)entry + after_lock, 0, sizeof(*entry) - after_lock);
	lock_release(&entry->lock);
	object_put(srq->pd);
	object_put(srq->xrcd);
	object_put(srq->cq);
	return 0;
}

const struct object_type srq_type = { "SRQ", sizeof(struct srq), teardown_srq };

int receive_queue_create(struct call *call, struct receive_queue *queue, uint32_t max_wr,
			 uint32_t max_sge)
{
	*queue = (struct receive_queue){ .max_sge = max_sge ? max_sge : 1 };
	if (arena_alloc(&call->context->arena, &queue->ring, max_wr,
			sizeof(struct softhca_recv_wqe) +
				queue->max_sge * sizeof(struct softhca_sge)))
		return refuse_call(call, ENOMEM, "there is no memory for %u receives", max_wr);
	return 0;
}

static int check_size(struct call *call, uint32_t max_wr, uint32_t max_sge)
{
	const struct model_limits *limits = &model_of(call->context->device)->limits;

	if (!max_wr || max_wr > limits->max_srq_wr)
		return refuse_call(call, EINVAL,
				   "max_wr is %u, and must be from 1 to max_srq_wr, %u", max_wr,
				   limits->max_srq_wr);
	if (max_sge > limits->max_srq_sge)
		return refuse_call(call, EINVAL, "max_sge is %u; max_srq_sge is %u", max_sge,
				   limits->max_srq_sge);
	return 0;
}

static int find_parts(struct call *call, const struct ib_uverbs_create_xsrq *command,
		      struct srq *parts)
{
	bool xrc = command->srq_type == IB_UVERBS_SRQT_XRC;

	if (command->srq_type != IB_UVERBS_SRQT_BASIC && !(xrc && call->context->extension))
		return refuse_call(call, EOPNOTSUPP, "SRQs of type %u are not supported",
				   command->srq_type);
	if (xrc && (object_find(call, OBJECT_XRCD, command->xrcd_handle, &parts->xrcd) ||
		    object_find(call, OBJECT_CQ, command->cq_handle, &parts->cq)))
		return -EINVAL;
	return object_find(call, OBJECT_PD, command->pd_handle, &parts->pd);
}

static int publish(struct call *call, struct srq *srq, struct ib_uverbs_create_srq_resp *response)
{
	struct srq_entry *entry = entry_of(&srq->object);
	struct softhca_create_srq_resp driver = { ring_mmap_info(&entry->queue.ring),
						  .srq_num = srq->object.id };

	entry->queue.pd = srq->pd->id;
	entry->xrcd = srq->xrcd ? xrc_domain_id(srq->xrcd) : 0;
	entry->cq = srq->cq ? srq->cq->id : 0;
	entry->id = srq->object.id;
	response->srq_handle = object_handle(&srq->object);
	response->max_wr = entry->queue.ring.index_mask;
	response->max_sge = entry->queue.max_sge;
	response->srqn = srq->xrcd ? srq->object.id : 0;
	return call_write_driver(call, &driver, sizeof(driver));
}

/* As on adapters, srq_limit is ignored here: only modify_srq arms it. */
static int create(struct call *call, const struct ib_uverbs_create_xsrq *command, int event_fd,
		  struct ib_uverbs_create_srq_resp *response)
{
	struct srq parts = { 0 };
	struct event_file *events;
	struct srq *srq;
	int error = find_parts(call, command, &parts);

	if (!error)
		error = call_need_driver_out(call, sizeof(struct softhca_create_srq_resp));
	if (!error)
		error = check_size(call, command->max_wr, command->max_sge);
	if (!error)
		error = event_file_find(call, EVENTS_ASYNC, event_fd, &events);
	if (!error)
		error = object_create(call, OBJECT_SRQ);
	if (error)
		return error;
	srq = container_of(call->created, struct srq, object);
	srq->pd = object_get(parts.pd);
	srq->xrcd = object_get(parts.xrcd);
	srq->cq = object_get(parts.cq);
	event_source_open(&srq->object.async, events, command->user_handle);
	error = receive_queue_create(call, &entry_of(&srq->object)->queue, command->max_wr,
				     command->max_sge);
	return error ? error : publish(call, srq, response);
}

static int create_srq(struct call *call)
{
	const struct ib_uverbs_create_srq *legacy = call->in;
	struct ib_uverbs_create_xsrq command = {
		.user_handle = legacy->user_handle,
		.pd_handle = legacy->pd_handle,
		.max_wr = legacy->max_wr,
		.max_sge = legacy->max_sge,
	};

	return create(call, &command, -1, call->out);
}

static int create_xsrq(struct call *call)
{
	return create(call, call->in, -1, call->out);
}

static int create_srq_method(struct call *call)
{
	struct ib_uverbs_create_xsrq command = {
		.user_handle = attribute_value(call, UVERBS_ATTR_CREATE_SRQ_USER_HANDLE),
		.srq_type = (uint32_t)attribute_value(call, UVERBS_ATTR_CREATE_SRQ_TYPE),
		.pd_handle = attribute_handle(call, UVERBS_ATTR_CREATE_SRQ_PD_HANDLE),
		.max_wr = (uint32_t)attribute_value(call, UVERBS_ATTR_CREATE_SRQ_MAX_WR),
		.max_sge = (uint32_t)attribute_value(call, UVERBS_ATTR_CREATE_SRQ_MAX_SGE),
		.xrcd_handle = attribute_handle(call, UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE),
		.cq_handle = attribute_handle(call, UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE),
	};
	struct ib_uverbs_create_srq_resp response;
	int error = create(call, &command, attribute_fd(call, UVERBS_ATTR_CREATE_SRQ_EVENT_FD),
			   &response);

	if (!error)
		error = attribute_write(call, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, &response.max_wr,
					sizeof(response.max_wr));
	if (!error)
		error = attribute_write(call, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE,
					&response.max_sge, sizeof(response.max_sge));
	if (!error)
		error = attribute_write(call, UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, &response.srqn,
					sizeof(response.srqn));
	return error;
}

static void move_receives(const struct srq_entry *entry, struct receive_queue *to, uint32_t count)
{
	struct softhca_ring *old_ring = srq_ring(entry);
	struct softhca_ring *new_ring = ring_map(&to->ring);

	for (uint32_t i = 0; i < count; i++)
		memcpy(ring_slot(new_ring, &to->ring, i),
		       ring_slot(old_ring, &entry->queue.ring, entry->queue.head + i),
		       (size_t)1 << to->ring.log2_slot_size);
	new_ring->producer = count;
	to->pd = entry->queue.pd;
}

static int resize(struct call *call, struct srq_entry *entry, uint32_t max_wr)
{
	struct receive_queue *queue = &entry->queue;
	uint32_t posted = (srq_ring(entry)->producer - queue->head) & queue->ring.index_mask;
	struct softhca_modify_srq_cmd driver;
	struct receive_queue resized;
	struct softhca_mmap_info place;
	int error = check_size(call, max_wr, 0);

	if (error)
		return error;
	if (posted > max_wr)
		return refuse_call(call, EINVAL, "SRQ %#x holds %u receives, more than %u",
				   entry->id, posted, max_wr);
	if (call->driver_in.size < sizeof(driver))
		return refuse_call(call, EINVAL, "a resize needs Soft-RoCE's driver data");
	error = request_read(call->request, &driver, call->driver_in.address, sizeof(driver));
	if (!error)
		error = receive_queue_create(call, &resized, max_wr, queue->max_sge);
	if (error)
		return error;
	place = ring_mmap_info(&resized.ring);
	error = request_write(call->request, driver.mmap_info_addr, &place, sizeof(place));
	if (error) {
		arena_free(&call->context->arena, &resized.ring);
		return error;
	}
	move_receives(entry, &resized, posted);
	arena_free(&call->context->arena, &queue->ring);
	*queue = resized;
	return 0;
}

static int modify_locked(struct call *call, struct srq_entry *entry)
{
	const struct ib_uverbs_modify_srq *command = call->in;
	bool resizes = command->attr_mask & IBV_SRQ_MAX_WR;
	uint32_t limit = command->attr_mask & IBV_SRQ_LIMIT ? command->srq_limit : entry->limit;
	uint32_t max_wr = resizes ? command->max_wr : entry->queue.ring.index_mask;
	int error = 0;

	if (limit > max_wr)
		return refuse_call(call, EINVAL, "a limit of %u is above max_wr, %u", limit,
				   max_wr);
	if (resizes)
		error = resize(call, entry, max_wr);
	if (!error)
		entry->limit = limit;
	return error;
}

static int modify_srq(struct call *call)
{
	struct srq_entry *entry = entry_of(call->object);
	int error;

	if (!lock_take(&entry->lock))
		return -ERESTART;
	error = modify_locked(call, entry);
	lock_release(&entry->lock);
	return error;
}

static int query_srq(struct call *call)
{
	const struct srq_entry *entry = entry_of(call->object);
	struct ib_uverbs_query_srq_resp *response = call->out;

	response->max_wr = entry->queue.ring.index_mask;
	response->max_sge = entry->queue.max_sge;
	response->srq_limit = entry->limit;
	return 0;
}

static const struct command commands[] = {
	{ LEGACY(CREATE_SRQ), "create_srq", create_srq, REQUEST(create_srq),
	  RESPONSE(create_srq_resp), .flags = COMMAND_DRIVER_DATA },
	{ LEGACY(CREATE_XSRQ), "create_srq", create_xsrq, REQUEST(create_xsrq),
	  RESPONSE(create_srq_resp), .flags = COMMAND_DRIVER_DATA },
	{ LEGACY(MODIFY_SRQ), "modify_srq", modify_srq, REQUEST(modify_srq),
	  .flags = COMMAND_DRIVER_DATA, ACTS_ON(SRQ, modify_srq, srq_handle) },
	{ LEGACY(QUERY_SRQ), "query_srq", query_srq, REQUEST(query_srq), RESPONSE(query_srq_resp),
	  ACTS_ON(SRQ, query_srq, srq_handle) },
	{ LEGACY(DESTROY_SRQ), "destroy_srq", handle_destroy_with_events, REQUEST(destroy_srq),
	  RESPONSE(destroy_srq_resp), .flags = COMMAND_DESTROYS,
	  ACTS_ON(SRQ, destroy_srq, srq_handle) },
	{ 0 },
};

static const struct method methods[] = {
	{ METHOD(SRQ, SRQ_CREATE), "create_srq", create_srq_method, .flags = COMMAND_DRIVER_DATA,
	  .attributes = {
		  [UVERBS_ATTR_CREATE_SRQ_HANDLE] = NEW_OBJECT,
		  [UVERBS_ATTR_CREATE_SRQ_PD_HANDLE] = OBJECT(MANDATORY, PD),
		  [UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE] = OBJECT(OPTIONAL, XRCD),
		  [UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE] = OBJECT(OPTIONAL, CQ),
		  [UVERBS_ATTR_CREATE_SRQ_USER_HANDLE] = IN(MANDATORY, uint64_t),
		  [UVERBS_ATTR_CREATE_SRQ_MAX_WR] = IN(MANDATORY, uint32_t),
		  [UVERBS_ATTR_CREATE_SRQ_MAX_SGE] = IN(MANDATORY, uint32_t),
		  [UVERBS_ATTR_CREATE_SRQ_LIMIT] = IN(MANDATORY, uint32_t),
		  [UVERBS_ATTR_CREATE_SRQ_MAX_NUM_TAGS] = IN(OPTIONAL, uint32_t),
		  [UVERBS_ATTR_CREATE_SRQ_TYPE] = CONSTANT(MANDATORY),
		  [UVERBS_ATTR_CREATE_SRQ_EVENT_FD] = FD(OPTIONAL),
		  [UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR] = OUT(MANDATORY, uint32_t),
		  [UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE] = OUT(MANDATORY, uint32_t),
		  [UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM] = OUT(OPTIONAL, uint32_t),
	  } },
	{ METHOD(SRQ, SRQ_DESTROY), "destroy_srq", handle_destroy_with_events,
	  .flags = COMMAND_DESTROYS,
	  .attributes = {
		  [UVERBS_ATTR_DESTROY_SRQ_HANDLE] = OBJECT(MANDATORY, SRQ),
		  [UVERBS_ATTR_DESTROY_SRQ_RESP] = OUT(MANDATORY, struct ib_uverbs_destroy_srq_resp),
	  } },
	{ 0 },
};

const struct interface srq_interface = { commands, methods };
