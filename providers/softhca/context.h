/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An open device, and how a verb on it fails. */
#ifndef SOFTHCA_CONTEXT_H
#define SOFTHCA_CONTEXT_H

#include "abi/private.h"

#include <errno.h>
#include <softhca/wire.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

struct softhca_device {
	struct verbs_device verbs;
	bool emulated;
};

struct softhca_context {
	const struct softhca_status_page *status; /* all zero without the extension */
	size_t status_size;
	bool extension;
	bool use_ioctl;
	bool imported;
	_Atomic bool calc_loaded;
	struct softhca_calc_caps calc; /* all zero without CALC */
	struct verbs_context verbs;
};

static inline struct softhca_device *to_device(struct ibv_device *device)
{
	return container_of(device, struct softhca_device, verbs.ibv);
}

static inline struct softhca_context *to_context(struct ibv_context *context)
{
	return container_of(context, struct softhca_context, verbs.context);
}

struct verbs_context *softhca_alloc_context(struct ibv_device *device, int fd, void *data);
struct verbs_context *softhca_import_context(struct ibv_device *device, int fd);

/* Refuses a verb, and tells an emulator that explains why. Sets errno to error and returns it. */
int softhca_refuse(struct ibv_context *context, const char *verb, int error, const char *format,
		   ...) __attribute__((cold, format(printf, 4, 5)));

int softhca_ask_admission(struct ibv_context *context, enum softhca_admit_verb verb,
			  uint32_t handle) __attribute__((cold));

/* 0, or the errno that an armed fault makes this work request fail with. */
static inline int softhca_admit(struct ibv_context *context, enum softhca_admit_verb verb,
				uint32_t handle)
{
	const struct softhca_status_page *status = to_context(context)->status;
	uint32_t flags = atomic_load_explicit(&status->flags, memory_order_relaxed);

	if (unlikely(flags & SOFTHCA_STATUS_ADMIT))
		return softhca_ask_admission(context, verb, handle);
	return 0;
}

/* Ends a verb that returns an object: frees it, sets errno and returns NULL. */
void *softhca_discard(void *object, int error);

/* Waits until the program has acknowledged as many events of an object as the device reported. */
void softhca_await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acknowledged,
			uint32_t reported);

#endif
