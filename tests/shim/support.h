/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#ifndef TESTS_SHIM_SUPPORT_H
#define TESTS_SHIM_SUPPORT_H

#include "rig/nic.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define DEVICE "/sys/class/infiniband/softhca0"
#define PCI_PARENT "/sys/devices/pci0000:e1/0000:e1:00.0"
#define REAL_DEVICE PCI_PARENT "/infiniband/softhca0"
#define UVERBS "/dev/infiniband/uverbs0"
#define RDMA_CM "/dev/infiniband/rdma_cm"

/* A sanitizer stops a program that passes a bad pointer, before libc can refuse it. */
#define skip_if_sanitized() (getenv("SOFTHCA_SANITIZER_RUNTIME") ? skip() : (void)0)

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) assert_return_code(call, errno)
#define assert_fails(call, error)               \
	do {                                    \
		errno = 0;                      \
		assert_int_equal(call, -1);     \
		assert_int_equal(errno, error); \
	} while (0)

/* A function by its name in the dynamic symbol table, whatever the headers make of that name. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): parameters brings its own. */
#define SYMBOL(type, name, parameters) ((type(*) parameters)find_symbol(name))
void *find_symbol(const char *name);

/* The first line of a file that fd has open, which is closed. Valid until the next call. */
const char *line_from(int fd);

int lowest_free_fd(void);

/* The open descriptors from this number up, as the kernel lists them. Returns how many. */
size_t fds_from(int first, int *fds, size_t room);
#define FIRST_HIGH_FD 100

/* A uverbs file with a context, made without libibverbs. */
int open_context_of(const char *node, int flags);
#define open_context(flags) open_context_of(UVERBS, flags)

/* Whether a uverbs command on fd is carried out. */
bool serves_commands(int fd);
bool allocates_pd(int fd);

/* Runs a function in a forked child, and returns whether it returned true. */
bool holds_in_child(bool (*check)(void *argument), void *argument);
bool exits_well(pid_t child);

/* Two connected QPs of one process, and memory to copy between. */
struct loop {
	struct nic nic;
	struct ibv_qp *qps[2];
	struct ibv_mr *mr;
};

void loop_open(struct loop *loop);
void loop_write(struct loop *loop);
void loop_close(struct loop *loop);

#endif
