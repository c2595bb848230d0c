/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Copies between the memories of a fabric's processes. */
#ifndef EMULATOR_ENGINE_MEMORY_H
#define EMULATOR_ENGINE_MEMORY_H

#include "engine/tables.h"

#include <sys/uio.h>

/* Bytes in one process. */
struct span {
	uint64_t address;
	uint32_t length;
	uint32_t process;
	uint8_t *pointer;	  /* where they may be touched from here, or NULL */
	struct key_entry *region; /* NULL in the engine's own memory */
};

/* A scatter list, with room for a routing header in front. */
struct buffer {
	uint32_t count;
	uint32_t length;
	struct span spans[MODEL_MAX_SGE + 1];
};

static inline struct span span_of(const void *bytes, uint32_t length)
{
	return (struct span){ (uintptr_t)bytes, length, local.self, (uint8_t *)bytes, NULL };
}

static inline void buffer_set(struct buffer *buffer, const void *bytes, uint32_t length)
{
	buffer->count = length != 0;
	buffer->length = length;
	buffer->spans[0] = span_of(bytes, length);
}

enum copy_result {
	COPY_DONE,
	COPY_BAD_SOURCE, /* not mapped */
	COPY_BAD_TARGET,
	COPY_SOURCE_GONE, /* its process has ended, or has become another program */
	COPY_TARGET_GONE,
	COPY_UNREACHABLE, /* from this process; the supervisor must do it */
};

enum copy_flags {
	COPY_TAIL_LAST = 1 << 0,    /* for a target that spins on the end of a message */
	COPY_CHECK_RIGHTS = 1 << 1, /* the region may become hot: see heat_is_hot() */
};

/* The last bytes of a message, which land together and after all the others. */
#define COPY_TAIL_SIZE 8

/* Both lists have the same total length. */
enum copy_result copy_spans(const struct span *to, uint32_t to_count, const struct span *from,
			    uint32_t from_count, unsigned int flags);

static inline enum copy_result copy_buffer(const struct buffer *to, const struct buffer *from,
					   unsigned int flags)
{
	return copy_spans(to->spans, to->count, from->spans, from->count, flags);
}

/*
 * One process_vm_writev() or process_vm_readv(), which honour page protection. Entry 0 of both
 * lists is left for this function to fill. Returns the bytes moved, -EFAULT or -EPERM.
 */
__attribute__((noinline)) ssize_t copy_vectors(uint32_t process, bool write, struct iovec *here,
					       uint32_t here_count, struct iovec *there,
					       uint32_t there_count);

/*
 * Registered pages are not pinned, and a plain load or store of one that the program has since
 * unmapped would crash it. So the kernel does the copying, and reports such a page, until a
 * region is hot: in a steady stream of copies that all succeeded.
 */
int heat_init(void);
uint32_t heat_clock(void);
bool heat_is_hot(const struct key_entry *region, uint32_t now);
void heat_add(const struct key_entry *region);
void heat_reset(const struct key_entry *region);

#endif
