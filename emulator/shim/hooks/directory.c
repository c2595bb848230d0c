/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Directory streams, and the libc functions that would otherwise read directories unseen. */
#include "shim/fd_table.h"
#include "shim/listing.h"
#include "shim/path.h"
#include "shim/raw.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

/* readdir_r() is deprecated, but programs call it. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

typedef int (*entry_filter)(const struct dirent *entry);
typedef int (*entry_order)(const struct dirent **a, const struct dirent **b);

static DIR *with_listing(DIR *stream)
{
	int error = stream ? listing_open(stream) : 0;

	if (!error)
		return stream;
	NEXT(closedir)(stream);
	errno = -error;
	return NULL;
}

static DIR *open_place(const struct place *place)
{
	DIR *stream = NEXT(opendir)(place->path);

	return place_is_near(place) ? with_listing(stream) : stream;
}

DIR *fdopendir(int fd)
{
	DIR *stream = NEXT(fdopendir)(fd);

	/* On failure the descriptor is still the caller's, so do without the view's entries. */
	if (stream && fd_kind(fd) == FD_NEAR)
		listing_open(stream);
	return stream;
}

int closedir(DIR *stream)
{
	listing_free(listing_of(stream));
	if (is_plausible(stream))
		fd_clear(dirfd(stream));
	return NEXT(closedir)(stream);
}

void rewinddir(DIR *stream)
{
	struct listing *listing = listing_of(stream);

	if (listing)
		listing_rewind(listing);
	else
		NEXT(rewinddir)(stream);
}

long telldir(DIR *stream)
{
	struct listing *listing = listing_of(stream);

	return listing ? listing_tell(listing) : NEXT(telldir)(stream);
}

void seekdir(DIR *stream, long position)
{
	struct listing *listing = listing_of(stream);

	if (listing)
		listing_seek(listing, position);
	else
		NEXT(seekdir)(stream, position);
}

static size_t entry_size(const struct dirent *entry)
{
	return offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1;
}

static void *read_into(struct listing *listing, void *space)
{
	const struct dirent *entry = listing_read(listing);

	return entry ? memcpy(space, entry, entry_size(entry)) : NULL;
}

static int compare_entries(const void *a, const void *b, void *order)
{
	return (*(entry_order *)order)((const struct dirent **)a, (const struct dirent **)b);
}

static bool append_copy(struct dirent ***entries, int count, const struct dirent *entry)
{
	struct dirent **grown = reallocarray(*entries, count + 1, sizeof(void *));

	if (!grown)
		return false;
	*entries = grown;
	grown[count] = malloc(sizeof(*entry));
	return grown[count] && memcpy(grown[count], entry, entry_size(entry));
}

static int collect(DIR *stream, struct dirent ***result, entry_filter filter, entry_order order)
{
	struct dirent **entries = NULL;
	int count = 0;

	for (const struct dirent *entry; (entry = readdir(stream));) {
		if (filter && !filter(entry))
			continue;
		if (!append_copy(&entries, count, entry))
			goto free_entries;
		count++;
	}
	if (order && count)
		qsort_r(entries, count, sizeof(void *), compare_entries, &order);
	*result = entries;
	return count;

free_entries:
	while (count)
		free(entries[--count]);
	free(entries);
	return -ENOMEM;
}

static int scan(const struct place *place, void *result, entry_filter filter, entry_order order)
{
	DIR *stream = with_listing(NEXT(opendir)(place_is_ours(place) ? place->path : place->name));
	int count;

	if (!stream)
		return -1;
	count = collect(stream, result, filter, order);
	closedir(stream);
	return libc_result(count);
}

static void *glob_opendir(const char *path)
{
	return opendir(path);
}

static struct dirent *glob_readdir(void *stream)
{
	return readdir(stream);
}

static void glob_closedir(void *stream)
{
	closedir(stream);
}

/* Any pattern may lead into /sys, so each is matched through the hooks. */
static int match(const char *pattern, int flags, int (*on_error)(const char *path, int error),
		 glob_t *found, __typeof__(&glob) next)
{
	Dl_info unused;
	int result;

	if (!found)
		return next(pattern, flags, on_error, found);
	/* A program built before glibc 2.27 need not set gl_lstat, as its glob() never calls it. */
	if ((flags & GLOB_ALTDIRFUNC) && !dladdr((void *)found->gl_lstat, &unused))
		found->gl_lstat = found->gl_stat;
	if ((flags & GLOB_ALTDIRFUNC) || !environment_fabric())
		return next(pattern, flags, on_error, found);
	found->gl_opendir = glob_opendir;
	found->gl_readdir = glob_readdir;
	found->gl_closedir = glob_closedir;
	found->gl_stat = stat;
	found->gl_lstat = lstat;
	result = next(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
	found->gl_flags &= ~GLOB_ALTDIRFUNC;
	return result;
}

/* clang-format off */
#define SCAN_HOOK(name, dirfd, parameters, arguments)                                              \
	PATH_HOOK(int, name, parameters, arguments, dirfd, true, NEXT(name) arguments,             \
		  place_is_near(&place) ?                                                          \
			  scan(&place, result, (entry_filter)filter, (entry_order)order) :         \
			  NEXT(name) arguments)

#define SCAN_PARAMETERS(entry)                                                                     \
	const char *path, struct entry ***result, int (*filter)(const struct entry *),             \
	int (*order)(const struct entry **, const struct entry **)

#define DIRECTORY_FAMILY(bits)                                                                     \
	struct dirent##bits *readdir##bits(DIR *stream)                                            \
	{                                                                                          \
		struct listing *listing = listing_of(stream);                                      \
                                                                                                   \
		return listing ? (void *)listing_read(listing) : NEXT(readdir##bits)(stream);      \
	}                                                                                          \
	int readdir##bits##_r(DIR *stream, struct dirent##bits *space, struct dirent##bits **entry)\
	{                                                                                          \
		struct listing *listing = listing_of(stream);                                      \
                                                                                                   \
		if (!listing)                                                                      \
			return NEXT(readdir##bits##_r)(stream, space, entry);                      \
		*entry = read_into(listing, space);                                                \
		return 0;                                                                          \
	}                                                                                          \
	int glob##bits(const char *pattern, int flags, int (*on_error)(const char *, int),         \
		       glob##bits##_t *found)                                                      \
	{                                                                                          \
		return match(pattern, flags, on_error, (glob_t *)found,                            \
			     (__typeof__(&glob))NEXT(glob##bits));                                 \
	}                                                                                          \
	SCAN_HOOK(scandir##bits, AT_FDCWD, (SCAN_PARAMETERS(dirent##bits)),                        \
		  (path, result, filter, order))                                                   \
	SCAN_HOOK(scandirat##bits, at, (int at, SCAN_PARAMETERS(dirent##bits)),                    \
		  (at, path, result, filter, order))

PATH_HOOK(DIR *, opendir, (const char *path), (path), AT_FDCWD, true, NEXT(opendir)(path),
	  open_place(&place))
DIRECTORY_FAMILY()
DIRECTORY_FAMILY(64)
/* clang-format on */
