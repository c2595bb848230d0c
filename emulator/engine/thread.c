/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A thread's entry in the tables, and the slow halves of its locks and guarded stores. */
#include "engine/thread.h"

#include <sched.h>
#include <softhca/checkers.h>

/* Spins outlast a small copy; yields let a holder that lacks a CPU finish. */
#define SPINS 256
#define YIELDS 16
/* A copy that gets nowhere this often is being single-stepped. */
#define IDLE_RESTARTS 3

static _Thread_local struct thread *current __attribute__((tls_model("initial-exec")));
static pthread_key_t ending;
static bool runs_here;

/* This also runs when the thread is cancelled in the middle of a post. */
static void thread_end(void *thread)
{
	current = NULL;
	if (load_relaxed(&((struct thread *)thread)->process) == local.process)
		local.ops->end_thread();
}

/*
 * Memcheck and Helgrind cannot follow the engine, and an adapter's accesses are hidden from them
 * too. So under them the supervisor does all the work.
 */
void threads_init(void)
{
	runs_here = !checker_is_memcheck() && !checker_is_helgrind() &&
		    !pthread_key_create(&ending, thread_end);
}

void thread_describe(struct thread *self)
{
	self->tables = (uintptr_t)local.tables;
	self->rseq_cs = &self->no_rseq_cs;
#if HAVE_RSEQ
	struct rseq *rseq = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	/* Nobody preempts the supervisor, and nobody could finish for it after an abort. */
	self->restartable = !local.is_supervisor && __rseq_size && (int32_t)rseq->cpu_id >= 0;
	if (self->restartable)
		self->rseq_cs = (uint64_t *)&rseq->rseq_cs;
#endif
}

static RARE struct thread *thread_add(void)
{
	int slot = runs_here ? local.ops->start_thread() : -1;

	if (slot < 0)
		return NULL;
	thread_describe(ENTRY(threads, slot));
	current = ENTRY(threads, slot);
	pthread_setspecific(ending, current);
	return current;
}

struct thread *thread_self(void)
{
	struct thread *self = current;

	/* After a fork it is the parent's. */
	return likely(self && load_relaxed(&self->process) == local.process) ? self : thread_add();
}

struct lock *thread_tried(const struct thread *thread, enum lock_level level)
{
	uintptr_t address = atomic_load(&thread->taken[level]);
	uintptr_t offset = address - thread->tables;

	return address && offset < sizeof(struct tables) ? (void *)((char *)local.tables + offset) :
							   NULL;
}

struct lock *thread_holds(const struct thread *thread, enum lock_level level)
{
	struct lock *lock = thread_tried(thread, level);

	return lock && atomic_load(&lock->owner) == thread_token(thread) ? lock : NULL;
}

/* The supervisor goes first, and has programs stand back until it has had its turn. */
static bool contend_as_supervisor(struct thread *self, struct lock *lock)
{
	atomic_store(&lock->wanted, true);
	for (unsigned int i = 0; i <= SPINS + 1; i++) {
		uint16_t owner = atomic_load(&lock->owner);

		if (!owner) {
			atomic_store(&lock->word, load_relaxed(&self->holding.word));
			return true;
		}
		if (i == SPINS)
			thread_preempt(ENTRY(threads, owner - 1U));
		cpu_relax();
	}
	return false;
}

bool lock_contend(struct thread *self, struct lock *lock)
{
	if (local.is_supervisor)
		return contend_as_supervisor(self, lock);
	for (unsigned int i = 0; i < SPINS + YIELDS; i++) {
		uint32_t free = 0;

		if (!load_relaxed(&lock->word) &&
		    atomic_compare_exchange_strong(&lock->word, &free,
						   load_relaxed(&self->holding.word)))
			return true;
		if (i < SPINS)
			cpu_relax();
		else
			sched_yield();
	}
	return false;
}

size_t guarded_copy(struct thread *self, void *to, const void *from, size_t size)
{
	size_t done = 0;

	for (unsigned int idle = 0; done < size && idle < IDLE_RESTARTS;) {
		size_t left = guarded_copy_some(self, (char *)to + done, (const char *)from + done,
						size - done);

		idle = left == size - done ? idle + 1 : 0;
		done = size - left;
	}
	if (done < size)
		set_gate(self, GATE_SHUT);
	return done;
}
