/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "rdma_cm/handles.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_SIZE 64

static int grow(struct cm_handles *handles)
{
	uint32_t size = handles->size ? 2 * handles->size : FIRST_SIZE;
	void **objects = reallocarray(handles->objects, size, sizeof(void *));

	if (!objects)
		return -ENOMEM;
	handles->objects = objects;
	while (handles->size < size)
		objects[handles->size++] = NULL;
	return 0;
}

int cm_handle_add(struct cm_handles *handles, void *object, uint32_t *handle)
{
	while (cm_handle_find(handles, handles->first_free))
		handles->first_free++;
	if (handles->first_free == handles->size && grow(handles))
		return -ENOMEM;
	*handle = handles->first_free++;
	handles->objects[*handle] = object;
	return 0;
}

void cm_handle_remove(struct cm_handles *handles, uint32_t handle)
{
	handles->objects[handle] = NULL;
	if (handle < handles->first_free)
		handles->first_free = handle;
}

void *cm_handle_find(const struct cm_handles *handles, uint32_t handle)
{
	return handle < handles->size ? handles->objects[handle] : NULL;
}
