/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The engine's threads, and the locks that they take in memory that processes share.
 *
 * Locks are taken in the order of enum lock_level, and nobody waits for one for long. A program
 * that cannot have one leaves its work to the supervisor. The supervisor tries again later, and
 * meanwhile preempts a holder that is stopped (guard.h). So what a lock guards may only be changed
 * with guarded stores, and what was read under it means nothing once the thread is preempted.
 *
 * The requester's lock is the exception. It guards only the thread's own send queue, so a stopped
 * thread keeps it, and can note there with plain stores how far it had got. But a signal handler
 * may need the queue pair, or somebody may end it. The thread is then robbed of this lock too. It
 * may yet go on and make those stores, so until it has left its post the supervisor keeps the lock,
 * and works on a copy of what that guards.
 */
#ifndef EMULATOR_ENGINE_THREAD_H
#define EMULATOR_ENGINE_THREAD_H

#include "engine/guard.h"

/* Once in a process, and not from its first post, which a handler that posts could interrupt. */
void threads_init(void);

/* The calling thread's entry. NULL if the supervisor must do its work. */
struct thread *thread_self(void);

static inline struct thread *supervisor_thread(void)
{
	return &local.tables->threads[0];
}

/* Fills in what only the thread itself knows. */
void thread_describe(struct thread *self);

static inline uint16_t thread_token(const struct thread *thread)
{
	return load_relaxed(&thread->holding.owner);
}

/* The lock that the thread last tried for at this level, if any. */
struct lock *thread_tried(const struct thread *thread, enum lock_level level);
/* The same, if it holds that lock now. */
struct lock *thread_holds(const struct thread *thread, enum lock_level level);

RARE bool lock_contend(struct thread *self, struct lock *lock);

/*
 * A preempted thread must not take a lock at a level whose last one it could not release, or the
 * supervisor would not find that one. So every loop that takes locks ends once it is preempted.
 */
static ALWAYS_INLINE bool lock_take(struct thread *self, struct lock *lock, enum lock_level level)
{
	uint32_t free = 0;

	store_relaxed(&self->taken[level], (uintptr_t)lock);
	if (likely(atomic_compare_exchange_strong(&lock->word, &free,
						  load_relaxed(&self->holding.word))))
		return true;
	return lock_contend(self, lock);
}

/* A preempted thread leaves it to the supervisor, which may have a commit to finish first. */
static ALWAYS_INLINE bool lock_release(struct thread *self, struct lock *lock)
{
	return guarded_store(self, &lock->owner, 0);
}

/* recovery.c, in the supervisor. */

/* Returns its slot, or -ENOMEM. */
int thread_create(uint32_t process, const struct control_thread *identity);
/* If the thread is stopped, takes all its locks but the requester's and returns true. */
bool thread_preempt(struct thread *thread);
/* Whether this is the thread whose call is being served. */
bool is_caller(uint32_t process, uint32_t tid);
/*
 * Robs the holder of the requester's lock if that is the caller, or if it is stopped and the queue
 * pair is about to end its work anyway. A request that it was in the middle of fails the queue
 * pair.
 */
void requester_rob(struct qp_entry *qp, bool ending);

static inline struct requester *requester_of(struct qp_entry *qp)
{
	uint16_t robbed = load_relaxed(&qp->requester.robbed);

	return robbed ? &ENTRY(threads, robbed - 1U)->stand_in : &qp->requester;
}

static ALWAYS_INLINE bool requester_lock(struct qp_entry *qp)
{
	return qp->requester.robbed ||
	       lock_take(supervisor_thread(), &qp->requester.lock, LOCK_REQUESTER);
}

static inline void requester_unlock(struct qp_entry *qp)
{
	if (!qp->requester.robbed)
		lock_release(supervisor_thread(), &qp->requester.lock);
}

/*
 * The other side of these fences is another process, or plain loads in a program, so
 * ThreadSanitizer loses nothing by not modelling them. GCC would warn that it doesn't.
 */
#pragma GCC diagnostic push
#if defined(__SANITIZE_THREAD__) && !defined(__clang__) && __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wtsan"
#endif

static inline void order_stores(void)
{
	atomic_thread_fence(memory_order_release);
}

static inline void order_loads(void)
{
	atomic_thread_fence(memory_order_acquire);
}

static inline void order_everything(void)
{
	atomic_thread_fence(memory_order_seq_cst);
}

#pragma GCC diagnostic pop

/* device/fabric.c: gives part of the tables its memory. */
int tables_commit(const void *entry, size_t size);
/* Has every process check its routes again, and let go of what has ended. */
void tables_changed(void);

/* wake.c: asks the supervisor to look at a slot. */
RARE void wake(enum work_kind kind, uint32_t slot);

#endif
