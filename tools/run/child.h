/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The command that "softhca run" runs. */
#ifndef TOOLS_RUN_CHILD_H
#define TOOLS_RUN_CHILD_H

#include "run/session.h"

/*
 * Runs the command, passing on signals and printing the session's notices, and returns the exit
 * status for this process. If the supervisor dies, the command is ended. session may be NULL.
 */
int child_run(const struct run_options *options, const struct session *session);

#endif
