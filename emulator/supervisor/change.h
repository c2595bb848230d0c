/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Changes to a running fabric. On failure each returns a negative errno and says why in error. */
#ifndef EMULATOR_SUPERVISOR_CHANGE_H
#define EMULATOR_SUPERVISOR_CHANGE_H

#include "control/protocol.h"

/*
 * Applies all the settings or none, updates every view and then raises the events. -EINVAL and
 * -ENODEV mean bad input. host is that of the asking session, or "".
 */
int change_settings(const char *host, const struct control_target *target, const char *settings,
		    size_t settings_size, char *error, size_t error_size);

int change_fault(const char *host, const struct control_target *target,
		 const struct fault_spec *spec, char *error, size_t error_size);

#endif
