/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What "softhca set" and "softhca fault" share. */
#ifndef TOOLS_CHANGE_CALL_H
#define TOOLS_CHANGE_CALL_H

#include "control/protocol.h"

#include <stdbool.h>

/* Reads DEV[/PORT], and reports bad input. */
bool parse_change_target(const char *text, struct control_target *target);

/*
 * Sends the request, of which target is a part, to the fabric with that name, or to the enclosing
 * run's if it is NULL. Reports a failure, and returns the exit status.
 */
int call_fabric(const char *name, struct control_request *request, struct control_target *target,
		const char *text, size_t text_size);

#endif
