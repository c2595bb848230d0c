/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "shim/fd_table.h"

#include "shim/image.h"
#include "shim/raw.h"

struct fd_slot *_Atomic fd_pages[FD_PAGES];

/* One past the highest descriptor ever recorded. */
static atomic_uint fd_end;

static int add_page(unsigned int number)
{
	size_t size = FD_PAGE_SLOTS * sizeof(struct fd_slot);
	struct fd_slot *page, *none = NULL;

	if (number >= FD_PAGES)
		return -EMFILE;
	page = raw_allocate(size);
	if (!page)
		return -ENOMEM;
	if (!atomic_compare_exchange_strong(&fd_pages[number], &none, page))
		raw_free(page, size);
	return 0;
}

int fd_set_entry(int fd, enum fd_kind kind, const struct fd_entry *entry)
{
	unsigned int end = fd_end;
	struct fd_slot *slot;

	if (!image_is_own())
		return 0;
	while (!(slot = fd_slot(fd))) {
		int error = add_page((unsigned int)fd / FD_PAGE_SLOTS);

		if (error)
			return error;
	}
	while (end <= (unsigned int)fd && !atomic_compare_exchange_weak(&fd_end, &end, fd + 1))
		;
	slot->entry = *entry;
	atomic_store_explicit(&slot->kind, kind, memory_order_release);
	return 0;
}

void fd_clear(int fd)
{
	struct fd_slot *slot = fd_slot(fd);

	if (slot && slot->kind != FD_PLAIN && image_is_own())
		slot->kind = FD_PLAIN;
}

enum fd_kind fd_checked_kind(int fd)
{
	enum fd_kind kind = fd_kind(fd);

	if (kind == FD_PLAIN || kind == FD_NEAR ||
	    same_identity(raw_identity(fd), fd_entry(fd)->identity))
		return kind;
	fd_clear(fd);
	return FD_PLAIN;
}

int fd_next(unsigned int from)
{
	for (unsigned int fd = from; fd < fd_end; fd++)
		if (fd_kind((int)fd) != FD_PLAIN)
			return (int)fd;
	return -1;
}
