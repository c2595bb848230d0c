/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "engine/memory.h"
#include "engine/views.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* /proc/PID/mem copies twice, but starts sooner than process_vm_*(). */
#define PROC_MEM_IS_FASTER_UP_TO 4096
/* The kernel moves less than 2 GiB a call. */
#define MAX_PIECE (UINT32_C(1) << 30)
#define BOUNCE_SIZE (256 * 1024)

/* Contiguous on both sides. */
struct piece {
	struct span to, from;
	uint32_t length;
	uint32_t tail; /* how many of its bytes must land after the others */
};

/* Only the kernel reads or writes it. */
static uint8_t canary_byte;

ssize_t copy_vectors(uint32_t process, bool write, struct iovec *here, uint32_t here_count,
		     struct iovec *there, uint32_t there_count)
{
	struct peer *peer = peer_get(process);
	long moved = -EPERM;
	int pid;

	if (!peer)
		return -EPERM;
	/*
	 * After an exec, or a death and reuse, a pid names other memory. That lacks the canary's
	 * page, and the kernel stops at the first fault.
	 */
	here[0] = (struct iovec){ &canary_byte, 1 };
	there[0] = (struct iovec){ (void *)(uintptr_t)peer->canary, 1 };
	pid = load_relaxed(&peer->pid);
	if (pid) {
		moved = syscall(write ? SYS_process_vm_writev : SYS_process_vm_readv, pid, here,
				here_count, there, there_count, 0);
		if (moved > 0) {
			moved--;
		} else if (errno == EFAULT || errno == ENOMEM) {
			moved = -EFAULT;
		} else {
			store_relaxed(&peer->pid, 0);
			moved = -EPERM;
		}
	}
	peer_put(peer);
	return moved;
}

/* This reaches write-protected pages too, as an adapter does. Returns 0 or a negative errno. */
static int through_proc_mem(int fd, bool write, uint8_t *here, uint64_t there, uint32_t length)
{
	while (length) {
		long moved = syscall(write ? SYS_pwrite64 : SYS_pread64, fd, here, length, there);

		if (moved <= 0)
			return moved ? -errno : -ESRCH;
		here += moved;
		there += (uint64_t)moved;
		length -= (uint32_t)moved;
	}
	return 0;
}

static enum copy_result copy_by_fd(const struct piece *piece, bool write, uint8_t *here)
{
	const struct span *there = write ? &piece->to : &piece->from;
	struct peer *peer = peer_get(there->process);
	uint32_t body = piece->length - piece->tail;
	int error = -ESRCH;

	if (peer) {
		int fd = load_relaxed(&peer->memory_fd);

		error = through_proc_mem(fd, write, here, there->address, body);
		if (!error)
			error = through_proc_mem(fd, write, here + body, there->address + body,
						 piece->tail);
		peer_put(peer);
	} else if (process_alive(there->process)) {
		return COPY_UNREACHABLE;
	}
	if (!error)
		return COPY_DONE;
	if (error == -ESRCH)
		return write ? COPY_TARGET_GONE : COPY_SOURCE_GONE;
	/* EFAULT is about this side, and any other error about that one. */
	return (error == -EFAULT) == write ? COPY_BAD_SOURCE : COPY_BAD_TARGET;
}

static void note_outcome(const struct span *span, bool clean)
{
	if (span->region && clean && !span->pointer)
		heat_add(span->region);
	else if (span->region && !clean)
		heat_reset(span->region);
}

static uint8_t *address_here(const struct span *span)
{
	if (span->pointer)
		return span->pointer;
	return span->process == local.self ? (uint8_t *)(uintptr_t)span->address : NULL;
}

static bool is_here(const struct span *span)
{
	return span->pointer || span->process == local.self;
}

/* One side of the piece is in this process: the source if write, else the target. */
static enum copy_result copy_by_kernel(const struct piece *piece, bool write, unsigned int flags)
{
	const struct span *far = write ? &piece->to : &piece->from;
	const struct span *near = write ? &piece->from : &piece->to;
	bool check_rights = flags & COPY_CHECK_RIGHTS || far->process == local.self;
	uint32_t body = piece->length - piece->tail;
	uint8_t *here = address_here(near);
	ssize_t moved = -EPERM;
	enum copy_result result = COPY_DONE;

	if (check_rights || piece->tail || piece->length > PROC_MEM_IS_FASTER_UP_TO) {
		struct iovec near_list[] = { { 0 }, { here, body }, { here + body, piece->tail } };
		struct iovec far_list[] = { { 0 },
					    { (void *)(uintptr_t)far->address, piece->length } };

		moved = copy_vectors(far->process, write, near_list, 3, far_list, 2);
	}
	if (moved != piece->length)
		result = copy_by_fd(piece, write, here);
	if (result == COPY_UNREACHABLE)
		return result;

	note_outcome(near, result == COPY_DONE);
	if (check_rights || result != COPY_DONE)
		note_outcome(far,
			     result == COPY_DONE && (moved == piece->length || moved == -EPERM));
	return result;
}

static void advance(struct span *span, uint32_t bytes)
{
	span->address += bytes;
	span->length -= bytes;
	if (span->pointer)
		span->pointer += bytes;
}

/* Neither side is here. Only the supervisor, which has one thread, does this. */
static enum copy_result copy_by_bounce(struct piece piece)
{
	static uint8_t bounce[BOUNCE_SIZE];
	enum copy_result result = COPY_DONE;

	if (!local.is_supervisor)
		return COPY_UNREACHABLE;
	while (piece.length && result == COPY_DONE) {
		bool last = piece.length <= BOUNCE_SIZE;
		uint32_t size = last ? piece.length : BOUNCE_SIZE - COPY_TAIL_SIZE;
		struct piece in = { span_of(bounce, size), piece.from, size, 0 };
		struct piece out = { piece.to, in.to, size, last ? piece.tail : 0 };

		result = copy_by_kernel(&in, false, 0);
		if (result == COPY_DONE)
			result = copy_by_kernel(&out, true, 0);
		advance(&piece.to, size);
		advance(&piece.from, size);
		piece.length -= size;
	}
	return result;
}

static void copy_directly(const struct piece *piece)
{
	uint32_t body = piece->length - piece->tail;
	uint8_t tail[COPY_TAIL_SIZE];

	if (!piece->tail) {
		memmove(piece->to.pointer, piece->from.pointer, body);
		return;
	}
	memcpy(tail, piece->from.pointer + body, sizeof(tail));
	memmove(piece->to.pointer, piece->from.pointer, body);
	order_stores();
	memcpy(piece->to.pointer + body, tail, sizeof(tail));
}

static enum copy_result copy_piece(const struct piece *piece, unsigned int flags)
{
	if (piece->to.pointer && piece->from.pointer) {
		copy_directly(piece);
		return COPY_DONE;
	}
	if (is_here(&piece->from) && !piece->to.pointer)
		return copy_by_kernel(piece, true, flags);
	if (is_here(&piece->to))
		return copy_by_kernel(piece, false, flags);
	return copy_by_bounce(*piece);
}

enum copy_result copy_spans(const struct span *to, uint32_t to_count, const struct span *from,
			    uint32_t from_count, unsigned int flags)
{
	const struct span *to_end = to + to_count;
	const struct span *from_end = from + from_count;
	struct piece piece = { .to.length = 0, .from.length = 0 };

	while (piece.from.length || from < from_end) {
		enum copy_result result;
		bool last;

		if (!piece.from.length)
			piece.from = *from++;
		if (!piece.to.length && to == to_end)
			break;
		if (!piece.to.length)
			piece.to = *to++;
		piece.length =
			piece.to.length < piece.from.length ? piece.to.length : piece.from.length;
		if (piece.length > MAX_PIECE)
			piece.length = MAX_PIECE;
		last = from == from_end && piece.length == piece.from.length;
		piece.tail = flags & COPY_TAIL_LAST && last && piece.length > COPY_TAIL_SIZE ?
				     COPY_TAIL_SIZE :
				     0;
		order_stores();
		result = copy_piece(&piece, flags);
		if (result != COPY_DONE)
			return result;
		advance(&piece.to, piece.length);
		advance(&piece.from, piece.length);
	}
	return COPY_DONE;
}
