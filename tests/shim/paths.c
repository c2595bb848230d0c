/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "support.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#define NODE_TYPE DEVICE "/node_type"
#define CA "1: CA"
#define SENT DEVICE "/ports/1/counters/port_xmit_data"

static const char *line_at(const char *path)
{
	return line_from(open(path, O_RDONLY));
}

TEST(every_way_to_open)
{
	const char *by_path[] = { "open", "open64", "__open_2", "__open64_2" };
	const char *by_fd[] = { "openat", "openat64", "__openat_2", "__openat64_2" };
	const char *streams[] = { "fopen", "fopen64" };
	int root = open("/", O_RDONLY);
	char line[16];

	for (size_t i = 0; i < ARRAY_SIZE(by_path); i++) {
		int fd = SYMBOL(int, by_path[i], (const char *, int, ...))(NODE_TYPE, O_RDONLY);

		assert_string_equal(line_from(fd), CA);
		fd = SYMBOL(int, by_fd[i], (int, const char *, int, ...))(root, &NODE_TYPE[1], 0);
		assert_string_equal(line_from(fd), CA);
	}
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		FILE *stream =
			SYMBOL(FILE *, streams[i], (const char *, const char *))(NODE_TYPE, "r");

		assert_string_equal(fgets(line, sizeof(line), stream), CA "\n");
		stream = freopen(DEVICE "/ports/1/state", "r", stream);
		assert_string_equal(fgets(line, sizeof(line), stream), "4: ACTIVE\n");
		fclose(stream);
	}
	close(root);
}

TEST(every_way_to_write_a_path)
{
	const char *paths[] = {
		"//sys///class/./infiniband/softhca0//node_type",
		"/../sys/class/infiniband/softhca0/node_type",
		"/proc/../sys/class/infiniband/softhca0/node_type",
		"/dev/../sys/class/misc/../infiniband/softhca0/ports/../node_type",
		"/sys/bus/pci/devices/0000:e1:00.0/infiniband/softhca0/node_type",
		"/sys/class/infiniband_verbs/uverbs0/device/infiniband/softhca0/node_type",
		"/sys/class/infiniband/softhca0/subsystem/softhca1/node_type",
		"/sys/class/infiniband/softhca0/../../infiniband/softhca0/node_type",
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_string_equal(line_at(paths[i]), CA);
	assert_ok(access("/sys/class/infiniband/../../../proc/self/status", R_OK));
	assert_ok(access("/dev/infiniband/../null", R_OK));
}

TEST(errors_are_the_kernels)
{
	assert_fails(open(DEVICE "/nothing", O_RDONLY), ENOENT);
	assert_fails(open(DEVICE "/nothing/../node_type", O_RDONLY), ENOENT);
	assert_fails(open(NODE_TYPE "/", O_RDONLY), ENOTDIR);
	assert_fails(open(NODE_TYPE "/..", O_RDONLY), ENOTDIR);
	assert_fails(open(DEVICE, O_RDONLY | O_NOFOLLOW), ELOOP);
	assert_fails(open("/dev/infiniband/uverbs9", O_RDWR), ENOENT);
	assert_fails(open(UVERBS, O_RDONLY | O_DIRECTORY), ENOTDIR);
	assert_fails(openat(-1, "sys/class/infiniband", O_RDONLY), EBADF);
}

TEST(bad_path_pointers)
{
	const char *bad[] = { NULL, (char *)1, (char *)-1 };
	struct stat status;

	skip_if_sanitized();
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_fails(SYMBOL(int, "open", (const char *, int, ...))(bad[i], 0), EFAULT);
		assert_fails(SYMBOL(int, "stat", (const char *, void *))(bad[i], &status), EFAULT);
		assert_fails(SYMBOL(int, "stat", (const char *, void *))(UVERBS, (void *)bad[i]),
			     EFAULT);
		assert_fails(SYMBOL(int, "chdir", (const char *))(bad[i]), EFAULT);
		assert_fails(SYMBOL(int, "unlink", (const char *))(bad[i]), EFAULT);
	}
	assert_null(SYMBOL(char *, "realpath", (const char *, char *))(NULL, NULL));
	assert_int_equal(errno, EINVAL);
}

TEST(success_leaves_errno_alone)
{
	struct stat status;

	errno = EDOM;
	assert_ok(stat("/sys/devices/system", &status));
	assert_ok(stat(UVERBS, &status));
	assert_ok(close(open(SENT, O_RDONLY)));
	assert_ok(close(open_context(0)));
	assert_int_equal(errno, EDOM);
}

static void assert_is_node(int result, struct stat *status)
{
	assert_ok(result);
	assert_int_equal(status->st_mode, S_IFCHR | 0666);
	assert_int_equal(status->st_rdev, makedev(231, 192));
	memset(status, 0, sizeof(*status));
}

TEST(nodes_are_character_devices)
{
	const char *names[][4] = {
		{ "stat", "lstat", "fstat", "fstatat" },
		{ "stat64", "lstat64", "fstat64", "fstatat64" },
		{ "__xstat", "__lxstat", "__fxstat", "__fxstatat" },
		{ "__xstat64", "__lxstat64", "__fxstat64", "__fxstatat64" },
	};
	int fd = open(UVERBS, O_RDWR), dev = open("/dev", O_RDONLY), path = open(UVERBS, O_PATH);
	const char *below = "infiniband/uverbs0";
	struct stat s;

	for (size_t i = 0; i < 2; i++) {
		const char **plain = names[i], **old = names[i + 2];

		assert_is_node(SYMBOL(int, plain[0], (const char *, void *))(UVERBS, &s), &s);
		assert_is_node(SYMBOL(int, plain[1], (const char *, void *))(UVERBS, &s), &s);
		assert_is_node(SYMBOL(int, plain[2], (int, void *))(fd, &s), &s);
		assert_is_node(
			SYMBOL(int, plain[3], (int, const char *, void *, int))(dev, below, &s, 0),
			&s);
		assert_is_node(SYMBOL(int, old[0], (int, const char *, void *))(0, UVERBS, &s), &s);
		assert_is_node(SYMBOL(int, old[1], (int, const char *, void *))(0, UVERBS, &s), &s);
		assert_is_node(SYMBOL(int, old[2], (int, int, void *))(0, fd, &s), &s);
		assert_is_node(SYMBOL(int, old[3],
				      (int, int, const char *, void *, int))(0, dev, below, &s, 0),
			       &s);
	}
	assert_is_node(fstatat(fd, "", &s, AT_EMPTY_PATH), &s);
	assert_is_node(fstat(path, &s), &s);
	close(path);
	close(dev);
	close(fd);
}

TEST(statx_and_access_agree)
{
	int fd = open(RDMA_CM, O_RDWR);
	struct statx by_path, by_fd;

	assert_ok(statx(AT_FDCWD, RDMA_CM, 0, STATX_BASIC_STATS, &by_path));
	assert_ok(statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &by_fd));
	assert_true(S_ISCHR(by_path.stx_mode) && S_ISCHR(by_fd.stx_mode));
	assert_int_equal(by_path.stx_rdev_major, 10);
	assert_int_equal(by_path.stx_rdev_minor, by_fd.stx_rdev_minor);
	assert_ok(access(UVERBS, R_OK | W_OK));
	assert_ok(eaccess(UVERBS, R_OK | W_OK));
	assert_ok(faccessat(AT_FDCWD, UVERBS, R_OK | W_OK, AT_EACCESS));
	assert_fails(access(UVERBS, X_OK), EACCES);
	close(fd);
}

TEST(names_come_back_as_sys)
{
	int fd = open(DEVICE, O_RDONLY);
	char name[PATH_MAX] = "", link[32], *allocated;

	assert_true(readlink(DEVICE, name, sizeof(name)) > 0);
	assert_string_equal(name, "../../devices/pci0000:e1/0000:e1:00.0/infiniband/softhca0");
	assert_string_equal(realpath(DEVICE "/../..", name), PCI_PARENT);
	assert_string_equal(SYMBOL(char *, "__realpath_chk", (const char *, char *, size_t))(
				    DEVICE "/device", name, sizeof(name)),
			    PCI_PARENT);
	assert_string_equal(realpath(UVERBS, name), UVERBS);
	allocated = canonicalize_file_name(DEVICE);
	assert_string_equal(allocated, REAL_DEVICE);
	free(allocated);
	assert_null(realpath(DEVICE "/nothing", name));

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	assert_int_equal(readlink(link, name, sizeof(name)), strlen(REAL_DEVICE));
	assert_memory_equal(name, REAL_DEVICE, strlen(REAL_DEVICE));
	close(fd);
}

TEST(the_working_directory_can_be_in_the_tree)
{
	int before = open(".", O_RDONLY);
	char name[PATH_MAX], *allocated;

	assert_ok(chdir("/"));
	assert_string_equal(line_at(&NODE_TYPE[1]), CA);
	assert_ok(chdir("sys/class"));
	assert_ok(chdir("infiniband/softhca0"));
	assert_string_equal(line_at("node_type"), CA);
	assert_string_equal(getcwd(name, sizeof(REAL_DEVICE)), REAL_DEVICE);
	assert_null(getcwd(name, sizeof(REAL_DEVICE) - 1));
	assert_int_equal(errno, ERANGE);
	allocated = getcwd(NULL, 0);
	assert_string_equal(allocated, REAL_DEVICE);
	free(allocated);
	allocated = get_current_dir_name();
	assert_string_equal(allocated, REAL_DEVICE);
	free(allocated);

	assert_ok(chdir("../../../../system"));
	assert_string_equal(getcwd(name, sizeof(name)), "/sys/devices/system");
	assert_ok(fchdir(before));
	assert_fails(access("node_type", F_OK), ENOENT);
	close(before);
}

TEST(directory_descriptors_lead_in_and_out)
{
	int class = open("/sys/class", O_RDONLY), copy = dup(class);
	int device = openat(copy, "infiniband/softhca0", O_PATH);

	assert_string_equal(line_from(openat(device, "node_type", O_RDONLY)), CA);
	assert_ok(faccessat(device, "../../../../system/cpu", F_OK, 0));
	assert_ok(faccessat(class, "net/lo/mtu", R_OK, 0));
	close(device);
	close(copy);
	close(class);
}

TEST(the_tree_cannot_be_changed)
{
	int device = open(DEVICE, O_RDONLY);
	char real[PATH_MAX];

	snprintf(real, sizeof(real), "%s/class/infiniband/softhca0/node_type",
		 getenv("SOFTHCA_SYSFS"));
	assert_fails(open(real, O_WRONLY), EACCES);
	assert_fails(open(NODE_TYPE, O_RDWR), EACCES);
	assert_fails(open(NODE_TYPE, O_RDONLY | O_TRUNC), EACCES);
	assert_fails(open(DEVICE, O_WRONLY), EISDIR);
	assert_fails(creat(DEVICE "/new", 0600), EACCES);
	assert_fails(openat(device, "node_type", O_WRONLY | O_APPEND), EACCES);
	assert_null(fopen(NODE_TYPE, "r+"));
	assert_int_equal(errno, EACCES);
	assert_fails(truncate(NODE_TYPE, 0), EPERM);
	assert_fails(unlinkat(device, "node_type", 0), EPERM);
	assert_fails(renameat(device, "node_type", device, "other"), EPERM);
	assert_fails(mkdirat(device, "new", 0700), EPERM);
	assert_fails(mkdirat(device, "ports", 0700), EEXIST);
	assert_fails(fchmodat(device, "node_type", 0666, 0), EPERM);
	assert_string_equal(line_at(NODE_TYPE), CA);
	close(device);
}

TEST(the_tree_is_sysfs)
{
	int fd = open(NODE_TYPE, O_RDONLY), watcher = inotify_init();
	struct statfs status;

	assert_ok(statfs(DEVICE, &status));
	assert_int_equal(status.f_type, SYSFS_MAGIC);
	status.f_type = 0;
	assert_ok(fstatfs(fd, &status));
	assert_int_equal(status.f_type, SYSFS_MAGIC);
	assert_fails(statfs(DEVICE "/nothing", &status), ENOENT);
	assert_true(listxattr(NODE_TYPE, NULL, 0) >= 0 || errno == ENOTSUP);
	assert_true(lgetxattr(DEVICE, "user.none", NULL, 0) < 0 && errno != ENOENT);
	assert_ok(inotify_add_watch(watcher, "/dev/infiniband", IN_CREATE));
	close(watcher);
	close(fd);
}

static unsigned long counter_in(int fd)
{
	char text[32] = "";

	assert_true(read(fd, text, sizeof(text) - 1) > 0);
	return strtoul(text, NULL, 10);
}

TEST(counters_are_fresh_when_opened_or_rewound)
{
	int kept = open(SENT, O_RDONLY | O_CLOEXEC);
	unsigned long first = counter_in(kept), second, third;
	char text[32] = "";
	struct loop loop;

	loop_open(&loop);
	loop_write(&loop);
	second = strtoul(line_at(SENT), NULL, 10);
	assert_true(second > first);
	loop_write(&loop);
	assert_ok(lseek(kept, 0, SEEK_SET));
	third = counter_in(kept);
	assert_true(third > second);
	loop_write(&loop);
	assert_true(pread(kept, text, sizeof(text) - 1, 0) > 0);
	assert_true(strtoul(text, NULL, 10) > third);
	assert_int_equal(fcntl(kept, F_GETFD), FD_CLOEXEC);
	loop_close(&loop);
	close(kept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_to_open),
		cmocka_unit_test(every_way_to_write_a_path),
		cmocka_unit_test(errors_are_the_kernels),
		cmocka_unit_test(bad_path_pointers),
		cmocka_unit_test(success_leaves_errno_alone),
		cmocka_unit_test(nodes_are_character_devices),
		cmocka_unit_test(statx_and_access_agree),
		cmocka_unit_test(names_come_back_as_sys),
		cmocka_unit_test(the_working_directory_can_be_in_the_tree),
		cmocka_unit_test(directory_descriptors_lead_in_and_out),
		cmocka_unit_test(the_tree_cannot_be_changed),
		cmocka_unit_test(the_tree_is_sysfs),
		cmocka_unit_test(counters_are_fresh_when_opened_or_rewound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
