/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* "softhca run" holds signals back, to pass them on to its command and to clear up after it. */
#ifndef TOOLS_RUN_SIGNALS_H
#define TOOLS_RUN_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

/* Either may be repeated. Release brings back the caller's mask and handling of SIGCHLD. */
void signals_hold(void);
void signals_release(void);

/* A signalfd for the held signals, or -1 with errno. */
int signals_open(void);

/* Whether the child missed a signal that this process got. */
bool signals_should_forward(const struct signalfd_siginfo *info, pid_t child);

/* Waits until the child ends, or a signal asks this process to. */
void signals_wait_for_child(pid_t child);

#endif
