/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Stores that a thread cannot make once it has been preempted.
 *
 * A thread may be stopped at any instruction, by Ctrl-Z, a debugger or a signal handler that never
 * returns. The supervisor then preempts it: it shuts the thread's gate and takes its locks. When
 * the thread goes on, it must store nothing more to what those locks guard, nor to anybody's
 * buffers. Testing the gate first is not enough, since it may stop between the test and the store.
 * So the two form a restartable sequence, rseq(2): a thread that loses its CPU inside one goes on
 * at the sequence's abort handler, never at the store. The handler shuts the gate too, and the
 * supervisor finishes the post. Copies by the kernel have the gate in their lists (struct iovecs).
 *
 * Without rseq the test and the store are plain code, and the supervisor preempts a thread only
 * where it cannot be between them.
 */
#ifndef EMULATOR_ENGINE_GUARD_H
#define EMULATOR_ENGINE_GUARD_H

#include "engine/tables.h"

#define GATE_SHUT SIZE_MAX

static ALWAYS_INLINE bool is_preempted(const struct thread *thread)
{
	return load_relaxed(&thread->iovecs.gate.iov_len);
}

static inline void set_gate(struct thread *thread, size_t gate)
{
	__atomic_store_n(&thread->iovecs.gate.iov_len, gate, __ATOMIC_SEQ_CST);
}

/*
 * Stores 1, 2, 4 or 8 aligned bytes at once, with release order. False if the thread is
 * preempted.
 */
#define guarded_store(self, pointer, value) \
	guarded_store_sized(self, (void *)(pointer), value, sizeof(*(pointer)))

/* ThreadSanitizer must see the stores that release locks. */
#if defined(__x86_64__) && __has_include(<sys/rseq.h>) && !defined(__SANITIZE_THREAD__)
#define HAVE_RSEQ 1

#include <sys/rseq.h>

static_assert(RSEQ_SIG == 0x53053053, "the signature in front of each abort handler");

/* Label 3 is a struct rseq_cs, for the sequence from 1 up to 2 and the abort handler at 4. */
#define RSEQ_SEQUENCE(stores, if_shut, on_abort) \
	".pushsection __rseq_cs, \"aw\"\n"       \
	".balign 32\n"                           \
	"3: .long 0, 0\n"                        \
	".quad 1f, 2f - 1f, 4f\n"                \
	".popsection\n"                          \
	"lea 3b(%%rip), %%rax\n"                 \
	"mov %%rax, %[rseq_cs]\n"                \
	"1: cmpb $0, %[gate]\n"                  \
	"jne " if_shut "\n" stores "\n"          \
	"2:\n"                                   \
	".pushsection __rseq_failure, \"ax\"\n"  \
	".long 0x53053053\n"                     \
	"4: " on_abort "\n"                      \
	".popsection\n"

#define RSEQ_OPERANDS(self) [rseq_cs] "m"(*(self)->rseq_cs), [gate] "m"((self)->iovecs.gate.iov_len)

/* Makes the stores, or some of the first ones and then jumps to the label "preempted". */
#define GUARDED(self, stores, ...)                                                             \
	__asm__ goto(                                                                          \
		RSEQ_SEQUENCE(stores, "%l[preempted]", "movq $-1, %[gate]; jmp %l[preempted]") \
		:                                                                              \
		: RSEQ_OPERANDS(self), __VA_ARGS__                                             \
		: "rax", "xmm0", "memory", "cc"                                                \
		: preempted)

static ALWAYS_INLINE bool guarded_store_sized(struct thread *self, void *to, uint64_t value,
					      size_t size)
{
	if (size == 1)
		GUARDED(self, "movb %[v], %[to]", [to] "m"(*(char *)to), [v] "qi"((uint8_t)value));
	else if (size == 2)
		GUARDED(self, "movw %[v], %[to]", [to] "m"(*(char *)to), [v] "ri"((uint16_t)value));
	else if (size == 4)
		GUARDED(self, "movl %[v], %[to]", [to] "m"(*(char *)to), [v] "ri"((uint32_t)value));
	else
		GUARDED(self, "movq %[v], %[to]", [to] "m"(*(char *)to), [v] "re"(value));
	return true;
preempted:
	return false;
}

/* Two words, in this order. */
static ALWAYS_INLINE void guarded_store_both(struct thread *self, uint64_t *first, uint64_t value,
					     uint32_t *second, uint32_t second_value)
{
	GUARDED(self, "movq %[v], %[first]; movl %[w], %[second]", [first] "m"(*first),
		[v] "re"(value), [second] "m"(*second), [w] "ri"(second_value));
preempted:;
}

#define MOVE_16(at) "movups " #at "(%[from]), %%xmm0; movups %%xmm0, " #at "(%[to]);"

#define MOVE_LINE MOVE_16(4) MOVE_16(16) MOVE_16(32) MOVE_16(48)

/* Copies bytes 4 to 63, some of them twice. */
static ALWAYS_INLINE void guarded_copy_line(struct thread *self, void *to, const void *from)
{
	GUARDED(self, MOVE_LINE, [to] "r"(to), [from] "r"(from));
preempted:;
}

/* The same, and then stores the first 4 bytes. Returns whether it has. */
static ALWAYS_INLINE bool guarded_publish_line(struct thread *self, void *to, const void *from,
					       uint32_t first)
{
	GUARDED(self, MOVE_LINE "movl %[first], (%[to])", [to] "r"(to), [from] "r"(from),
		[first] "r"(first));
	return true;
preempted:
	return false;
}

/*
 * Returns how many bytes are left if it loses its CPU or is preempted. Some CPUs store the last
 * byte twice, so this must not store one that a program may be polling.
 */
static inline size_t guarded_copy_some(struct thread *self, void *to, const void *from, size_t size)
{
	__asm__ volatile(RSEQ_SEQUENCE("rep movsb", "2f", "jmp 2b")
			 : "+D"(to), "+S"(from), "+c"(size)
			 : RSEQ_OPERANDS(self)
			 : "rax", "memory", "cc");
	return size;
}

#else
#define HAVE_RSEQ 0

static ALWAYS_INLINE bool guarded_store_sized(struct thread *self, void *to, uint64_t value,
					      size_t size)
{
	if (is_preempted(self))
		return false;
	if (size == 1)
		__atomic_store_n((uint8_t *)to, value, __ATOMIC_RELEASE);
	else if (size == 2)
		__atomic_store_n((uint16_t *)to, value, __ATOMIC_RELEASE);
	else if (size == 4)
		__atomic_store_n((uint32_t *)to, value, __ATOMIC_RELEASE);
	else
		__atomic_store_n((uint64_t *)to, value, __ATOMIC_RELEASE);
	return true;
}

/* memcpy() stores some bytes twice, and the barriers keep the compiler from calling it. */
static inline size_t guarded_copy_some(struct thread *self, void *to, const void *from, size_t size)
{
	size_t at = 0;

	if (is_preempted(self))
		return size;
	for (; size - at >= CACHE_LINE; at += CACHE_LINE) {
		memcpy((char *)to + at, (const char *)from + at, CACHE_LINE);
		atomic_signal_fence(memory_order_seq_cst);
	}
	for (; at < size; at++)
		((volatile char *)to)[at] = ((const char *)from)[at];
	return 0;
}

static inline void guarded_store_both(struct thread *self, uint64_t *first, uint64_t value,
				      uint32_t *second, uint32_t second_value)
{
	guarded_store(self, first, value);
	guarded_store(self, second, second_value);
}

static inline void guarded_copy_line(struct thread *self, void *to, const void *from)
{
	guarded_copy_some(self, (char *)to + 4, (const char *)from + 4, CACHE_LINE - 4);
}

static inline bool guarded_publish_line(struct thread *self, void *to, const void *from,
					uint32_t first)
{
	guarded_copy_line(self, to, from);
	return guarded_store(self, (uint32_t *)to, first);
}

#endif

/* Returns how many bytes it has copied, which is all of them unless the thread is preempted. */
size_t guarded_copy(struct thread *self, void *to, const void *from, size_t size);

#endif
