/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Checks keys as an adapter does, and turns addresses under them into memory. */
#include "engine/service.h"
#include "engine/transfer.h"
#include "engine/views.h"

#include <inttypes.h>

/* After this many uses by other processes, it is worth finding out whether they can map a region.
 */
#define USES_BEFORE_BACKING 32

static const char *key_name(const struct key_use *use)
{
	return use->responder ? "rkey" : "lkey";
}

static const char *access_name(uint32_t access)
{
	if (access & IBV_ACCESS_REMOTE_ATOMIC)
		return "REMOTE_ATOMIC";
	if (access & IBV_ACCESS_REMOTE_READ)
		return "REMOTE_READ";
	return access & IBV_ACCESS_REMOTE_WRITE ? "REMOTE_WRITE" : "LOCAL_WRITE";
}

/* Deregistering clears the key and then reads used, so one of the two sees the other. */
static bool key_is_valid(struct key_entry *entry, uint32_t key)
{
	if (!key || atomic_load(&entry->key) != key)
		return false;
	if (atomic_load(&entry->used))
		return true;
	atomic_store(&entry->used, true);
	return atomic_load(&entry->key) == key;
}

static enum outcome fail_unknown(struct transfer *transfer, const struct key_use *use)
{
	return fail(transfer, use->status,
		    "%s %#x is not valid: never issued, deregistered or invalidated", key_name(use),
		    use->key);
}

static enum outcome fail_bounds(struct transfer *transfer, const struct key_use *use,
				const struct key_entry *entry)
{
	bool early = use->iova < entry->iova;

	return fail(transfer, use->status,
		    "%s %#x covers %#" PRIx64 "..+%" PRIu64 "; the %s %s %" PRIu64 " bytes %s it",
		    key_name(use), use->key, entry->iova, entry->length, use->what,
		    early ? "starts" : "ends",
		    early ? entry->iova - use->iova :
			    use->iova - entry->iova + use->length - entry->length,
		    early ? "before" : "past");
}

static bool grants(const struct key_entry *entry, uint32_t pd, uint32_t access, uint64_t iova,
		   uint32_t length)
{
	uint64_t offset = iova - entry->iova;

	return entry->pd == pd && !(access & ~entry->access) && iova >= entry->iova &&
	       offset <= entry->length && length <= entry->length - offset;
}

static enum outcome fail_grant(struct transfer *transfer, const struct key_use *use,
			       const struct key_entry *entry)
{
	if (entry->pd != use->pd)
		return fail(transfer, use->status, "%s %#x belongs to PD %#x, the queue to PD %#x",
			    key_name(use), use->key, entry->pd, use->pd);
	if (use->access & ~entry->access)
		return fail(transfer, use->status, "%s %#x lacks IBV_ACCESS_%s, which the %s needs",
			    key_name(use), use->key, access_name(use->access), use->what);
	return fail_bounds(transfer, use, entry);
}

struct key_entry *region_granting(uint32_t key, uint32_t pd, uint32_t access, uint64_t iova,
				  uint32_t length)
{
	struct key_entry *entry = key_entry(key);

	if (!key_is_valid(entry, key) || entry->kind != KEY_REGION)
		return NULL;
	return grants(entry, pd, access, iova, length) ? entry : NULL;
}

static uint8_t *reach_directly(const struct transfer *transfer, struct key_entry *region,
			       uint64_t offset)
{
	uint8_t *first_byte;
	uint8_t backing;
	uint8_t uses;

	if (region->region.process == local.self)
		return heat_is_hot(region, transfer->heat_time) ?
			       (uint8_t *)(uintptr_t)(region->address + offset) :
			       NULL;
	backing = atomic_load_explicit(&region->backing, memory_order_acquire);
	if (backing == BACKING_UNSOUGHT) {
		uses = load_relaxed(&region->remote_uses);
		store_relaxed(&region->remote_uses, uses + 1);
		if (uses == USES_BEFORE_BACKING)
			work_request(WORK_REGION, (uint32_t)(region - local.tables->keys));
	}
	/* A program that truncates its file must not be able to fault the supervisor. */
	if (backing < BACKING_FILE || local.is_supervisor || !process_alive(region->region.process))
		return NULL;
	first_byte = mapping_of(region);
	return first_byte ? first_byte + offset : NULL;
}

/* Finds the region and the offset in it that a window's bytes stand for. */
static enum outcome see_through_window(struct transfer *transfer, const struct key_use *use,
				       struct key_entry **entry, uint64_t *offset)
{
	struct key_entry *window = *entry;
	uint32_t region_key = window->window.region_key;
	uint64_t iova = window->address + *offset;
	struct key_entry *region = key_entry(region_key);

	if (!use->responder)
		return fail(transfer, use->status, "lkey %#x is a memory window's", use->key);
	if (window->kind == KEY_WINDOW_2 && window->window.qp_num != use->responder->id)
		return fail(transfer, use->status, "window %#x is bound to QP %#x, not to QP %#x",
			    use->key, window->window.qp_num, use->responder->id);
	order_loads();
	if (load_relaxed(&window->key) != use->key || !key_is_valid(region, region_key))
		return fail_unknown(transfer, use);
	*entry = region;
	*offset = iova - region->iova;
	return DONE;
}

enum outcome key_resolve(struct transfer *transfer, const struct key_use *use, struct span *span)
{
	struct key_entry *entry = key_entry(use->key);
	uint64_t offset;

	if (!key_is_valid(entry, use->key))
		return fail_unknown(transfer, use);
	if (!grants(entry, use->pd, use->access, use->iova, use->length))
		return fail_grant(transfer, use, entry);
	offset = use->iova - entry->iova;
	if (entry->kind != KEY_REGION && see_through_window(transfer, use, &entry, &offset) != DONE)
		return FAILED;
	*span = (struct span){
		.address = entry->address + offset,
		.length = use->length,
		.process = entry->region.process,
		.pointer = reach_directly(transfer, entry, offset),
		.region = entry,
	};
	return DONE;
}

enum outcome keys_resolve_list(struct transfer *transfer, struct key_use use,
			       const struct softhca_sge *list, uint32_t count, uint32_t skip,
			       struct buffer *buffer)
{
	uint32_t left = use.length;

	buffer->count = 0;
	buffer->length = left;
	for (uint32_t i = 0; i < count && left; i++) {
		if (list[i].length <= skip) {
			skip -= list[i].length;
			continue;
		}
		use.key = list[i].lkey;
		use.iova = list[i].addr + skip;
		use.length = list[i].length - skip < left ? list[i].length - skip : left;
		if (key_resolve(transfer, &use, &buffer->spans[buffer->count++]) != DONE)
			return FAILED;
		left -= use.length;
		skip = 0;
	}
	return DONE;
}

uint64_t sge_list_read(struct softhca_sge *to, const struct softhca_sge *from, uint32_t count)
{
	uint64_t length = 0;

	for (uint32_t i = 0; i < count; i++) {
		const volatile struct softhca_sge *sge = &from[i];

		to[i] = (struct softhca_sge){ sge->addr, sge->length, sge->lkey };
		length += to[i].length;
	}
	return length;
}
