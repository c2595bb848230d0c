/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The asynchronous events with which an adapter reports a change. */
#ifndef EMULATOR_SUPERVISOR_CHANGE_EVENTS_H
#define EMULATOR_SUPERVISOR_CHANGE_EVENTS_H

#include "model/model.h"

void change_raise_events(uint32_t device, const struct model_device *before,
			 const struct model_device *after);

#endif
