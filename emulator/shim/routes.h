/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Adds the subnets of the declared netdevs to the kernel's dumps of its routing table, where
 * programs look to see whether a RoCE peer can be reached. The socket stays the kernel's own.
 */
#ifndef EMULATOR_SHIM_ROUTES_H
#define EMULATOR_SHIM_ROUTES_H

#include <stdbool.h>
#include <sys/socket.h>

/* Both look at what any socket has just sent, and return sent, which is that call's result. */
ssize_t routes_note_message(int fd, const struct msghdr *message, ssize_t sent);
ssize_t routes_note_buffer(int fd, const void *buffer, ssize_t sent);

/* Whether the thread's next read of the socket is for routes_receive(). */
bool routes_wait(int fd);
ssize_t routes_receive(int fd, struct msghdr *message, int flags);

#endif
