/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Binding and invalidating memory windows. */
#include "engine/transfer.h"

#include <inttypes.h>

#define WINDOW_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

#define bind_failure(transfer, ...) fail(transfer, IBV_WC_MW_BIND_ERR, __VA_ARGS__)

static enum outcome check_window(struct transfer *transfer, const struct softhca_send_wqe *wqe)
{
	const struct key_entry *window = key_entry(wqe->bind.mw_rkey);

	if (!window->id || window->id != wqe->bind.mw_rkey >> KEY_TAG_BITS ||
	    window->kind == KEY_REGION || window->window.retired)
		return bind_failure(transfer, "%#x is not a window's rkey", wqe->bind.mw_rkey);
	if (window->pd != transfer->qp->pd)
		return bind_failure(transfer, "the window belongs to PD %#x, the QP to PD %#x",
				    window->pd, transfer->qp->pd);
	if (window->kind == KEY_WINDOW_1 && wqe->bind.access & IBV_ACCESS_ZERO_BASED)
		return bind_failure(transfer, "a type 1 window cannot be zero-based");
	if (window->kind == KEY_WINDOW_2 && window->key)
		return bind_failure(transfer,
				    "type 2 window %#x is still bound; invalidate it first",
				    window->key);
	if (window->kind == KEY_WINDOW_2 && !wqe->bind.length)
		return bind_failure(transfer, "a type 2 window cannot be bound to 0 bytes");
	return DONE;
}

static enum outcome check_region(struct transfer *transfer, const struct softhca_send_wqe *wqe)
{
	uint32_t key = wqe->bind.mr_lkey;
	const struct key_entry *region = key_entry(key);
	uint64_t offset = wqe->bind.addr - region->iova;

	if (!key || region->key != key || region->kind != KEY_REGION)
		return bind_failure(transfer, "%#x is not a region's lkey", key);
	if (region->pd != transfer->qp->pd)
		return bind_failure(transfer, "lkey %#x belongs to PD %#x, the QP to PD %#x", key,
				    region->pd, transfer->qp->pd);
	if (!(region->access & IBV_ACCESS_MW_BIND))
		return bind_failure(transfer, "lkey %#x lacks IBV_ACCESS_MW_BIND", key);
	if (wqe->bind.access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
	    !(region->access & IBV_ACCESS_LOCAL_WRITE))
		return bind_failure(
			transfer,
			"lkey %#x lacks IBV_ACCESS_LOCAL_WRITE, which a writable window needs",
			key);
	if (wqe->bind.addr < region->iova || offset > region->length ||
	    wqe->bind.length > region->length - offset)
		return bind_failure(transfer,
				    "lkey %#x covers %#" PRIx64 "..+%" PRIu64
				    "; the window is %#" PRIx64 "..+%" PRIu64,
				    key, region->iova, region->length, wqe->bind.addr,
				    wqe->bind.length);
	return DONE;
}

static void unbind(struct key_entry *window)
{
	atomic_store(&window->key, 0);
	order_stores();
	window->window.region_key = 0;
}

enum outcome window_bind(struct transfer *transfer)
{
	const struct softhca_send_wqe wqe = *transfer->request.slot;
	struct key_entry *window = key_entry(wqe.bind.mw_rkey);

	if (check_window(transfer, &wqe) != DONE ||
	    (wqe.bind.length && check_region(transfer, &wqe) != DONE))
		return FAILED;
	unbind(window);
	if (!wqe.bind.length)
		return DONE;
	window->access = wqe.bind.access & WINDOW_ACCESS;
	window->address = wqe.bind.addr;
	window->iova = wqe.bind.access & IBV_ACCESS_ZERO_BASED ? 0 : wqe.bind.addr;
	window->length = wqe.bind.length;
	window->window.region_key = wqe.bind.mr_lkey;
	window->window.qp_num = transfer->qp->id;
	atomic_store(&window->key, window->id << KEY_TAG_BITS | (uint8_t)wqe.bind.new_rkey);
	return DONE;
}

enum outcome window_invalidate(struct transfer *transfer, const struct qp_entry *qp, uint32_t key,
			       enum ibv_wc_status status, bool only_check)
{
	struct key_entry *window = key_entry(key);

	if (!key || window->key != key)
		return fail(transfer, status, "rkey %#x is not valid, so it cannot be invalidated",
			    key);
	if (window->kind != KEY_WINDOW_2)
		return fail(transfer, status,
			    "rkey %#x is a %s's; only type 2 windows can be invalidated", key,
			    window->kind == KEY_REGION ? "region" : "type 1 window");
	if (window->pd != qp->pd)
		return fail(transfer, status, "window %#x belongs to PD %#x, the QP to PD %#x", key,
			    window->pd, qp->pd);
	if (qp != transfer->qp && window->window.qp_num != qp->id)
		return fail(transfer, status, "window %#x is bound to QP %#x, not to QP %#x", key,
			    window->window.qp_num, qp->id);
	if (!only_check)
		unbind(window);
	return DONE;
}
