/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The transfer engine. It runs in the thread that posts a request, and in the supervisor for work
 * that must wait. It never blocks on another process, and may change errno.
 */
#ifndef EMULATOR_ENGINE_ENGINE_H
#define EMULATOR_ENGINE_ENGINE_H

#include "control/protocol.h"

#include <stdbool.h>

/* What the engine needs from the process that it runs in. Any thread may call these. */
struct engine_host {
	/* A descriptor from CONTROL_PEER, or a negative errno. The engine closes it with close_fd.
	 */
	int (*open_peer)(enum control_peer_kind kind, uint32_t id);
	void (*close_fd)(int fd);
	void (*wake_supervisor)(void);
	void (*explain)(uint32_t session, const char *line);
};

/* Maps the page whose address goes into CONTROL_HELLO. 0 on failure, which only costs speed. */
uint64_t engine_map_canary(void);

/* Joins the fabric with what CONTROL_HELLO returned. The caller still owns tables_fd. */
int engine_attach(const struct engine_host *host, int tables_fd, uint32_t process);

/* In a forked child: forgets the parent's identity and closes its descriptors, until attach. */
void engine_forget_parent(void);

/* One of the engine's descriptors is about to be replaced, and new_fd is a copy of it. */
void engine_move_fd(int old_fd, int new_fd);

/* Returned for a command that the supervisor must handle. */
#define ENGINE_DECLINED INT64_MIN

/*
 * The commands that are too frequent for a round trip: the doorbell, and arming a CQ. Offer these
 * each write() and ioctl() on a uverbs file first. They return the call's result, or a negative
 * errno, and take a bad pointer safely.
 */
int64_t engine_write(uint32_t cookie, const void *buffer, size_t size);
int64_t engine_ioctl(uint32_t cookie, unsigned long number, const void *argument);

/* After the process closes a uverbs file: lets go of memory that belongs to the dead. */
void engine_trim(void);

#endif
