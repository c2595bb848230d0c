/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "runtime/folder.h"

#include "cli.h"
#include "control/remove.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <softhca/util.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "softhca-fabric-"
#define RANDOM_DIGITS 16
#define NAME_MAX_LENGTH 128

bool runtime_check_name(const char *name)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) || (length && name[length] == '.') ||
	       (length && name[length] == '-') || name[length] == '_')
		length++;
	if (length && length <= NAME_MAX_LENGTH && !name[length])
		return true;
	cli_error(
		"'%s' cannot name a fabric: use up to %d letters, digits, '_' and, after the first, '.' and '-'",
		name, NAME_MAX_LENGTH);
	return false;
}

/* The owner of a folder can replace what is in it, whatever the modes say. */
static bool check_chosen_base(const char *chosen, char base[PATH_MAX], bool create)
{
	struct stat status;

	if ((create && mkdir(chosen, 0700) && errno != EEXIST) || !realpath(chosen, base) ||
	    stat(base, &status)) {
		cli_error("cannot use " ENV_RUNTIME_DIR "=%s: %s", chosen, strerror(errno));
		return false;
	}
	if (status.st_uid != geteuid() && status.st_uid != 0) {
		cli_error("cannot use " ENV_RUNTIME_DIR "=%s: it belongs to another user", chosen);
		return false;
	}
	return true;
}

bool runtime_find_base(char base[PATH_MAX], bool create)
{
	/* Not $TMPDIR or $XDG_RUNTIME_DIR: runs from a login and from cron must meet. */
	static const char *const usual[] = { "/dev/shm", "/tmp" };
	const char *chosen = getenv(ENV_RUNTIME_DIR);

	if (chosen && *chosen)
		return check_chosen_base(chosen, base, create);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (!access(usual[i], R_OK | W_OK | X_OK) && realpath(usual[i], base))
			return true;
	cli_error("cannot write to /dev/shm or /tmp; name another folder in " ENV_RUNTIME_DIR);
	return false;
}

/* The fabric's name within a folder's: "" for a private fabric, NULL for any other file. */
static const char *fabric_name(const char *entry)
{
	if (strncmp(entry, PREFIX, strlen(PREFIX)) != 0)
		return NULL;
	entry += strlen(PREFIX);
	if (strspn(entry, "0123456789abcdef") != RANDOM_DIGITS)
		return NULL;
	entry += RANDOM_DIGITS;
	if (*entry == '-')
		return entry + 1;
	return *entry ? NULL : entry;
}

/* Returns 0, -EWOULDBLOCK if the folder is in use, or -ENOENT if it is gone or not ours. */
static int lock_folder(struct runtime_folder *folder)
{
	struct stat status;
	int error = 0;

	folder->lock = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder->lock < 0)
		return errno == EACCES || errno == ENOTDIR || errno == ELOOP ? -ENOENT : -errno;
	if (fstat(folder->lock, &status) || status.st_uid != geteuid() || (status.st_mode & 077))
		error = -ENOENT;
	else if (flock(folder->lock, LOCK_EX | LOCK_NB) || access(folder->path, F_OK))
		error = -errno;
	if (error)
		close(folder->lock);
	return error;
}

/* Returns 0 for a live fabric, -ENOENT for a dead one or any other entry, or another error. */
static int remove_if_dead(const char *base, const char *entry, struct runtime_folder *folder)
{
	int error;

	if (!fabric_name(entry) ||
	    snprintf(folder->path, PATH_MAX, "%s/%s", base, entry) >= PATH_MAX)
		return -ENOENT;
	error = lock_folder(folder);
	if (error)
		return error == -EWOULDBLOCK ? 0 : error;
	runtime_folder_remove(folder);
	return -ENOENT;
}

/* As runtime_folder_find(), but blind to the folder at own. */
static int scan(const char *base, const char *name, const char *own, char path[PATH_MAX])
{
	DIR *listing = opendir(base);
	const struct dirent *entry;
	int result = -ENOENT;

	if (!listing)
		return -errno;
	while ((entry = readdir(listing))) {
		struct runtime_folder other;
		int error = remove_if_dead(base, entry->d_name, &other);

		if (error != -ENOENT && name && !strcmp(name, fabric_name(entry->d_name)) &&
		    strcmp(other.path, own) != 0) {
			result = error;
			memcpy(path, other.path, PATH_MAX);
		}
	}
	closedir(listing);
	return result;
}

int runtime_folder_find(const char *base, const char *name, char path[PATH_MAX])
{
	return scan(base, name, "", path);
}

int runtime_folder_each(const char *base,
			void (*visit)(const char *name, const char *path, void *data), void *data)
{
	struct dirent **entries;
	int count = scandir(base, &entries, NULL, alphasort);

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		struct runtime_folder folder;

		if (!remove_if_dead(base, entries[i]->d_name, &folder))
			visit(fabric_name(entries[i]->d_name), folder.path, data);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

const char *runtime_folder_name(const char *path)
{
	return fabric_name(basename(path)) ?: "";
}

static int make_locked(const char *base, const char *name, struct runtime_folder *folder)
{
	uint64_t unique;
	int error;

	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return -errno;
	if (snprintf(folder->path, PATH_MAX, "%s/" PREFIX "%0*" PRIx64 "%s%s", base, RANDOM_DIGITS,
		     unique, name ? "-" : "", name ? name : "") >= PATH_MAX)
		return -ENAMETOOLONG;
	if (mkdir(folder->path, 0700))
		return -errno;
	error = lock_folder(folder);
	if (error)
		rmdir(folder->path);
	/* Until it is locked, another run may take it for a dead fabric's. */
	return error == -ENOENT ? -EAGAIN : error;
}

int runtime_folder_create(const char *base, const char *name, struct runtime_folder *folder)
{
	char rival[PATH_MAX];
	int error = make_locked(base, name, folder);

	if (error || !name)
		return error;
	/* Each claims first and looks second, so of two rivals at least one sees the other. */
	error = scan(base, name, folder->path, rival);
	if (error == -ENOENT)
		return 0;
	runtime_folder_remove(folder);
	return error ? error : -EAGAIN;
}

void runtime_folder_remove(struct runtime_folder *folder)
{
	remove_tree(folder->path);
	rmdir(folder->path); /* an empty one goes even with no descriptor to spare */
	close(folder->lock);
}
