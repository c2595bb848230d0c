/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "uverbs/key.h"

#include "uverbs/qp.h"
#include "uverbs/queues.h"

#include <string.h>

/* Counts revocations. A queue remembers the last one since which it has been seen idle. */
static uint64_t epoch;

static bool passes_through(struct lock *lock)
{
	if (!atomic_load(&lock->owner))
		return true;
	if (!lock_take(lock))
		return false;
	lock_release(lock);
	return true;
}

/* A key is only ever used under the lock of a QP or an SRQ in its PD. */
static bool queues_are_past(const struct key *key)
{
	struct context *context = key->object.context;
	bool past = true;

	list_for_each(node, &context->objects[OBJECT_QP]) {
		struct qp *qp = container_of(node, struct qp, object.link);

		if (qp->pd != key->pd || qp->idle_epoch >= key->revoked_epoch)
			continue;
		if (passes_through(&qp_entry_of(qp)->requester.lock) &&
		    passes_through(&qp_entry_of(qp)->responder.lock))
			qp->idle_epoch = epoch;
		else
			past = false;
	}
	list_for_each(node, &context->objects[OBJECT_SRQ]) {
		struct srq *srq = container_of(node, struct srq, object.link);

		if (srq->pd != key->pd || srq->idle_epoch >= key->revoked_epoch)
			continue;
		if (passes_through(&ENTRY(srqs, srq->object.id)->lock))
			srq->idle_epoch = epoch;
		else
			past = false;
	}
	return past;
}

int key_revoke(struct key *key)
{
	struct key_entry *entry = key_entry_of(key);

	/* A window that was being bound during the last call is valid again. */
	if (atomic_exchange(&entry->key, 0) || !key->revoked_epoch)
		key->revoked_epoch = ++epoch;
	return !atomic_load(&entry->used) || queues_are_past(key) ? 0 : -ERESTART;
}

void key_finish(struct key *key)
{
	struct key_entry *entry = key_entry_of(key);

	entry->key = 0;
	entry->id = 0;
	memset(entry, 0, sizeof(*entry));
	object_put(key->pd);
}
