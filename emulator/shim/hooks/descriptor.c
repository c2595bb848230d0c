/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps the table in step as descriptors are copied and closed, and hidden ones out of reach. */
#include "shim/connection.h"
#include "shim/file.h"
#include "shim/hidden_fd.h"
#include "shim/next.h"
#include "shim/raw.h"
#include "shim/rtnetlink.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>

/* What a descriptor was, before a call that closes it. */
struct closing {
	enum fd_kind kind;
	struct file_identity identity;
};

static struct closing before_closing(int fd)
{
	struct closing closing = { .kind = fd_checked_kind(fd) };

	if (fd_is_emulated(closing.kind))
		closing.identity = fd_entry(fd)->identity;
	return closing;
}

static void after_closing(struct closing closing)
{
	if (fd_is_emulated(closing.kind))
		file_closed(closing.kind, closing.identity);
}

static OUT_OF_LINE int close_known(int fd)
{
	struct closing closing = before_closing(fd);
	int result;

	if (is_hidden(fd))
		return libc_result(-EBADF);
	rtnetlink_forget(fd);
	/* Clear the entry first: another thread may get the number as soon as it is free. */
	fd_clear(fd);
	result = NEXT(close)(fd);
	after_closing(closing);
	return result;
}

int close(int fd)
{
	return fd_kind(fd) == FD_PLAIN ? NEXT(close)(fd) : close_known(fd);
}

/* Closes the known descriptors of a range one by one, and the stretches between them in bulk. */
static int close_around_known(unsigned int first, unsigned int last,
			      int (*close_stretch)(unsigned int first, unsigned int last))
{
	for (int fd; (fd = fd_next(first)) >= 0 && (unsigned int)fd <= last; first = fd + 1) {
		if ((unsigned int)fd > first && close_stretch(first, fd - 1))
			return -1;
		if (!is_hidden(fd)) {
			int saved_errno = errno;

			close_known(fd);
			errno = saved_errno;
		}
	}
	return first <= last ? close_stretch(first, last) : 0;
}

int close_range(unsigned int first, unsigned int last, int flags);

static int next_close_range(unsigned int first, unsigned int last, int flags)
{
#if __GLIBC_PREREQ(2, 34)
	return NEXT(close_range)(first, last, flags);
#elif defined(SYS_close_range)
	return syscall(SYS_close_range, first, last, flags);
#else
	return libc_result(-ENOSYS);
#endif
}

static int close_range_stretch(unsigned int first, unsigned int last)
{
	return next_close_range(first, last, 0);
}

int close_range(unsigned int first, unsigned int last, int flags)
{
	/* With flags the call closes nothing, or closes only in an unshared descriptor table. */
	if (flags || first > last || fd_next(first) < 0)
		return next_close_range(first, last, flags);
	return close_around_known(first, last, close_range_stretch);
}

void closefrom(int first);

/* closefrom() works on kernels without close_range() too. */
static int closefrom_stretch(unsigned int first, unsigned int last)
{
	int saved_errno = errno;

	if (last == UINT_MAX)
		NEXT(closefrom)((int)first);
	else if (next_close_range(first, last, 0))
		while (first <= last)
			RAW(SYS_close, first++);
	errno = saved_errno;
	return 0;
}

void closefrom(int first)
{
	close_around_known(first < 0 ? 0 : first, UINT_MAX, closefrom_stretch);
}

/* Gives a new descriptor, or -1, the entry of the one that it copies. */
static int copied(int fd, int copy)
{
	enum fd_kind kind = fd_kind(fd);
	int error = 0;

	if (copy < 0)
		return copy;
	if (fd_is_emulated(kind))
		error = fd_set_entry(copy, kind, fd_entry(fd));
	else if (kind == FD_NEAR)
		fd_set_entry(copy, kind, &(struct fd_entry){ 0 });
	else
		fd_clear(copy);
	if (error)
		RAW(SYS_close, copy);
	return error ? libc_result(error) : copy;
}

int dup(int fd)
{
	return is_hidden(fd) ? libc_result(-EBADF) : copied(fd, NEXT(dup)(fd));
}

static int copy_onto(int fd, int target, int flags, bool is_dup3)
{
	struct closing closing;
	int result;

	if (is_hidden(fd))
		return libc_result(-EBADF);
	result = is_hidden(target) ? connection_vacate(target) : 0;
	if (result)
		return libc_result(result);
	closing = before_closing(target);
	result = is_dup3 ? NEXT(dup3)(fd, target, flags) : NEXT(dup2)(fd, target);
	if (result < 0 || fd == target)
		return result;
	rtnetlink_forget(target);
	result = copied(fd, target);
	after_closing(closing);
	return result;
}

int dup2(int fd, int target)
{
	return copy_onto(fd, target, 0, false);
}

int dup3(int fd, int target, int flags)
{
	return copy_onto(fd, target, flags, true);
}

static int control(int (*next)(int fd, int command, ...), int fd, int command, void *argument)
{
	bool copies = command == F_DUPFD || command == F_DUPFD_CLOEXEC;
	int result;

	/* Programs find and copy open descriptors with these, so hidden ones must fail. */
	if ((copies || command == F_GETFD || command == F_SETFD) && is_hidden(fd))
		return libc_result(-EBADF);
	result = next(fd, command, argument);
	return copies ? copied(fd, result) : result;
}

#define FCNTL_HOOK(name)                                           \
	HOOK(int, name, (int fd, int command, ...))                \
	{                                                          \
		va_list rest;                                      \
		void *argument;                                    \
                                                                   \
		va_start(rest, command);                           \
		argument = va_arg(rest, void *);                   \
		va_end(rest);                                      \
		return control(NEXT(name), fd, command, argument); \
	}

FCNTL_HOOK(fcntl)
FCNTL_HOOK(fcntl64)
