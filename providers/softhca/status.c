/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How verbs end when they do not simply succeed. */
#include "command.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int softhca_refuse(struct ibv_context *context, const char *verb, int error, const char *format,
		   ...)
{
	if (atomic_load(&to_context(context)->status->flags) & SOFTHCA_STATUS_EXPLAIN) {
		struct softhca_explain_cmd cmd = { .error = error };
		va_list arguments;

		snprintf(cmd.verb, sizeof(cmd.verb), "%s", verb);
		va_start(arguments, format);
		vsnprintf(cmd.reason, sizeof(cmd.reason), format, arguments);
		va_end(arguments);
		softhca_write(context, &(struct command){ .number = SOFTHCA_CMD_EXPLAIN,
							  .request = IN(cmd) });
	}
	errno = error;
	return error;
}

int softhca_ask_admission(struct ibv_context *context, enum softhca_admit_verb verb,
			  uint32_t handle)
{
	struct softhca_admit_cmd cmd = { .verb = verb, .handle = handle };

	return softhca_write(context,
			     &(struct command){ .number = SOFTHCA_CMD_ADMIT, .request = IN(cmd) });
}

void *softhca_discard(void *object, int error)
{
	free(object);
	errno = error;
	return NULL;
}

void softhca_await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acknowledged,
			uint32_t reported)
{
	pthread_mutex_lock(mutex);
	while ((int32_t)(reported - *acknowledged) > 0)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}
