/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "support.h"

#include <limits.h>
#include <pthread.h>
#include <rdma/rdma_user_cm.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <signal.h>
#include <softhca/wire.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>

#define MAX_HIDDEN 16

/* Comes first, while the process has no connection. */
TEST(reading_sysfs_makes_no_connection)
{
	int memfd = memfd_create("other", 0);
	struct stat status;

	assert_ok(fstat(memfd, &status));
	assert_true(S_ISREG(status.st_mode));
	assert_string_equal(line_from(open(DEVICE "/node_type", O_RDONLY)), "1: CA");
	assert_int_equal(fds_from(FIRST_HIGH_FD, NULL, 0), 0);
	close(memfd);
}

TEST(a_new_file_gets_the_lowest_number_and_its_flags)
{
	const char *nodes[] = { UVERBS, RDMA_CM };

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		int lowest = lowest_free_fd();
		int plain = open(nodes[i], O_RDWR);
		int flagged = open(nodes[i], O_RDWR | O_CLOEXEC | O_NONBLOCK);

		assert_int_equal(plain, lowest);
		assert_int_equal(flagged, lowest + 1);
		assert_int_equal(fcntl(plain, F_GETFD), 0);
		assert_int_equal(fcntl(flagged, F_GETFD), FD_CLOEXEC);
		assert_false(fcntl(plain, F_GETFL) & O_NONBLOCK);
		assert_true(fcntl(flagged, F_GETFL) & O_NONBLOCK);
		close(flagged);
		close(plain);
	}
}

TEST(copies_are_the_same_file)
{
	int fd = open_context(0);
	int copies[] = { dup(fd), dup2(fd, 40), dup3(fd, 41, O_CLOEXEC), fcntl(fd, F_DUPFD, 50),
			 fcntl(fd, F_DUPFD_CLOEXEC, 50) };

	close(fd);
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		assert_true(serves_commands(copies[i]));
		assert_ok(close(copies[i]));
	}
}

/* The second device has one PD to give. */
TEST(the_last_close_releases_objects_at_once)
{
	for (int way = 0; way < 4; way++) {
		int next = open_context_of("/dev/infiniband/uverbs1", 0);
		int first = open_context_of("/dev/infiniband/uverbs1", 0), copy = dup(first);

		assert_true(allocates_pd(first));
		close(first);
		assert_false(allocates_pd(next));
		if (way == 0)
			close(copy);
		else if (way == 1)
			dup2(STDERR_FILENO, copy);
		else if (way == 2)
			SYMBOL(int, "close_range", (unsigned, unsigned, int))(copy, copy, 0);
		else
			SYMBOL(void, "closefrom", (int))(copy);
		assert_true(allocates_pd(next));
		close(copy);
		close(next);
	}
}

static void assert_is_ordinary(int fd)
{
	struct stat status;

	assert_int_equal(write(fd, "hello", 5), 5);
	assert_ok(fstat(fd, &status));
	assert_true(S_ISREG(status.st_mode));
	assert_int_equal(status.st_size, 5);
	assert_ok(close(fd));
}

TEST(a_number_closed_unseen_is_ordinary_again)
{
	int fd = open_context(0);

	syscall(SYS_close, fd);
	assert_int_equal(memfd_create("next", 0), fd);
	assert_is_ordinary(fd);

	fd = open(RDMA_CM, O_RDWR);
	fclose(fdopen(fd, "r"));
	assert_int_equal(memfd_create("next", 0), fd);
	assert_is_ordinary(fd);
}

TEST(only_generic_ioctls_pass_through)
{
	int fd = open_context(0), on = 1;
	char byte;

	assert_ok(ioctl(fd, FIONBIO, &on));
	assert_true(fcntl(fd, F_GETFL) & O_NONBLOCK);
	assert_fails(ioctl(fd, FIONREAD, &on), ENOTTY);
	assert_fails(read(fd, &byte, 1), EINVAL);
	assert_fails(ioctl(STDERR_FILENO, RDMA_VERBS_IOCTL, NULL), ENOTTY);
	close(fd);
}

TEST(hidden_descriptors_survive_closing)
{
	int fd = open_context(0), hidden[MAX_HIDDEN];
	size_t count = fds_from(FIRST_HIGH_FD, hidden, MAX_HIDDEN);

	assert_in_range(count, 1, MAX_HIDDEN);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(syscall(SYS_fcntl, hidden[i], F_GETFD), FD_CLOEXEC);
		assert_fails(close(hidden[i]), EBADF);
		assert_fails(dup(hidden[i]), EBADF);
		assert_fails(fcntl(hidden[i], F_SETFD, 0), EBADF);
	}
	assert_ok(fcntl(fd, F_DUPFD, hidden[count - 1]));
	assert_ok(SYMBOL(int, "close_range", (unsigned, unsigned, int))(fd + 1, UINT_MAX, 0));
	assert_int_equal(fds_from(fd + 1, NULL, 0), count);
	assert_ok(fcntl(fd, F_DUPFD, hidden[count - 1]));
	SYMBOL(void, "closefrom", (int))(fd + 1);
	assert_int_equal(fds_from(fd + 1, NULL, 0), count);
	assert_true(serves_commands(fd));
	close(fd);
}

TEST(hidden_descriptors_make_way_for_dup2)
{
	int hidden[MAX_HIDDEN];
	struct loop loop;
	size_t count;

	loop_open(&loop);
	loop_write(&loop);
	count = fds_from(FIRST_HIGH_FD, hidden, MAX_HIDDEN);
	for (size_t i = 0; i < count; i++) {
		int mine = memfd_create("mine", 0);

		assert_int_equal(dup2(mine, hidden[i]), hidden[i]);
		loop_write(&loop);
		assert_true(serves_commands(loop.nic.context->cmd_fd));
		assert_is_ordinary(hidden[i]);
		close(mine);
	}
	loop_close(&loop);
}

TEST(a_connection_closed_unseen_is_made_again)
{
	int hidden[MAX_HIDDEN], fd;
	size_t count = fds_from(FIRST_HIGH_FD, hidden, MAX_HIDDEN);

	for (size_t i = 0; i < count; i++)
		syscall(SYS_close, hidden[i]);
	fd = open_context(0);
	assert_true(serves_commands(fd));
	close(fd);
}

/* Like one that came in a message, a copy made by a raw system call is unknown to the shim. */
TEST(an_unknown_descriptor_is_adopted)
{
	struct ib_uverbs_ioctl_hdr unknown_method = { .length = sizeof(unknown_method),
						      .method_id = 0xfff,
						      .driver_id = SOFTHCA_DRIVER_ID };
	int fd = open_context(0);
	int by_ioctl = (int)syscall(SYS_dup, fd), by_fstat = (int)syscall(SYS_dup, fd);
	struct stat status;

	close(fd);
	assert_fails(ioctl(by_ioctl, RDMA_VERBS_IOCTL, &unknown_method), EPROTONOSUPPORT);
	assert_true(serves_commands(by_ioctl));
	assert_ok(fstat(by_fstat, &status));
	assert_int_equal(status.st_rdev, makedev(231, 192));
	assert_true(serves_commands(by_fstat));
	close(by_ioctl);
	close(by_fstat);
}

/* Cancelling a thread in here would leave the frame poisoned. */
__attribute__((no_sanitize_address)) static ssize_t get_cm_event(int fd)
{
	struct rdma_ucm_event_resp event;
	struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_get_event body;
	} command = { { RDMA_USER_CM_CMD_GET_EVENT, sizeof(command.body), sizeof(event) },
		      { (uintptr_t)&event } };

	return write(fd, &command, sizeof(command));
}

static int busy_fd;
static volatile sig_atomic_t handled, handler_failed;

static void use_device(__attribute__((unused)) int number)
{
	handler_failed |= !serves_commands(busy_fd);
	handled++;
}

static void set_alarms(suseconds_t microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = use_device }, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
}

TEST(a_wait_heeds_signals_and_o_nonblock)
{
	int fd = open(RDMA_CM, O_RDWR);

	busy_fd = open_context(0);
	set_alarms(10000);
	assert_fails(get_cm_event(fd), EINTR);
	set_alarms(0);
	assert_ok(fcntl(fd, F_SETFL, O_NONBLOCK));
	assert_fails(get_cm_event(fd), EAGAIN);
	close(busy_fd);
	close(fd);
}

static void *wait_for_event(void *fd)
{
	get_cm_event(*(int *)fd);
	return NULL;
}

TEST(a_wait_holds_no_lock_and_can_be_cancelled)
{
	int cm = open(RDMA_CM, O_RDWR), uverbs = open_context(0);
	pthread_t waiter;
	void *result;

	MUST(pthread_create(&waiter, NULL, wait_for_event, &cm));
	sleep_ms(10);
	assert_true(serves_commands(uverbs));
	MUST(pthread_cancel(waiter) || pthread_join(waiter, &result));
	assert_ptr_equal(result, PTHREAD_CANCELED);
	assert_true(serves_commands(uverbs));
	close(uverbs);
	close(cm);
}

TEST(a_signal_handler_may_interrupt_a_command_with_another)
{
	busy_fd = open_context(0);
	set_alarms(5000);
	for (handled = 0; handled < 30;)
		assert_true(serves_commands(busy_fd));
	set_alarms(0);
	assert_false(handler_failed);
	close(busy_fd);
}

/* Whether all works, or fails with EMFILE, when so many descriptors are left. */
static bool copes_with_few_descriptors(void *spare)
{
	struct ibv_device **devices = MUST_GET(ibv_get_device_list(NULL));
	struct rlimit limit = { 32, 32 };
	struct ibv_context *context;

	MUST(setrlimit(RLIMIT_NOFILE, &limit));
	while (dup(STDERR_FILENO) >= 0)
		;
	for (int fd = 31; fd > 31 - *(int *)spare; fd--)
		close(fd);
	context = ibv_open_device(devices[0]);
	if (!context)
		return errno == EMFILE && *(int *)spare < 8;
	while (ibv_create_comp_channel(context))
		;
	return errno == EMFILE && open(RDMA_CM, O_RDWR) < 0 && errno == EMFILE &&
	       serves_commands(context->cmd_fd);
}

TEST(running_out_of_descriptors_is_emfile)
{
	for (int spare = 0; spare <= 8; spare++)
		assert_true(holds_in_child(copes_with_few_descriptors, &spare));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reading_sysfs_makes_no_connection),
		cmocka_unit_test(a_new_file_gets_the_lowest_number_and_its_flags),
		cmocka_unit_test(copies_are_the_same_file),
		cmocka_unit_test(the_last_close_releases_objects_at_once),
		cmocka_unit_test(a_number_closed_unseen_is_ordinary_again),
		cmocka_unit_test(only_generic_ioctls_pass_through),
		cmocka_unit_test(hidden_descriptors_survive_closing),
		cmocka_unit_test(hidden_descriptors_make_way_for_dup2),
		cmocka_unit_test(a_connection_closed_unseen_is_made_again),
		cmocka_unit_test(an_unknown_descriptor_is_adopted),
		cmocka_unit_test(a_wait_heeds_signals_and_o_nonblock),
		cmocka_unit_test(a_wait_holds_no_lock_and_can_be_cancelled),
		cmocka_unit_test(a_signal_handler_may_interrupt_a_command_with_another),
		cmocka_unit_test(running_out_of_descriptors_is_emfile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
