/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A bad pointer in a command is EFAULT, as from the kernel. */
#include "support.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_cm.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <softhca/wire.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#define BAD_POINTERS 4

/* The last has 8 good bytes, then none. */
static char *bad_pointer(size_t which)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages = map_private(3 * page);

	munmap(pages + page, page);
	return (char *[BAD_POINTERS]){ NULL, (char *)-4096, pages + page, pages + page - 8 }[which];
}

TEST(a_command_at_a_bad_address)
{
	/* The engine looks at commands of the first two sizes itself. */
	size_t sizes[] = { 32, 16, 64 };
	int uverbs = open_context(0), cm = open(RDMA_CM, O_RDWR);

	skip_if_sanitized();
	for (size_t i = 0; i < BAD_POINTERS - 1; i++) {
		for (size_t j = 0; j < ARRAY_SIZE(sizes); j++) {
			assert_fails(write(uverbs, bad_pointer(i), sizes[j]), EFAULT);
			assert_fails(write(cm, bad_pointer(i), sizes[j]), EFAULT);
		}
		assert_fails(writev(uverbs, (struct iovec *)bad_pointer(i), 1), EFAULT);
	}
	for (size_t i = 0; i < BAD_POINTERS; i++)
		assert_fails(ioctl(uverbs, RDMA_VERBS_IOCTL, bad_pointer(i)), EFAULT);
	assert_true(serves_commands(uverbs));
	close(cm);
	close(uverbs);
}

TEST(a_response_at_a_bad_address)
{
	int fd = open_context(0);
	size_t fds_before = fds_from(0, NULL, 0);

	for (size_t i = 0; i < BAD_POINTERS; i++) {
		struct {
			struct ib_uverbs_cmd_hdr header;
			uint64_t response;
		} command = { { IB_USER_VERBS_CMD_QUERY_DEVICE, sizeof(command) / 4,
				sizeof(struct ib_uverbs_query_device_resp) / 4 },
			      (uintptr_t)bad_pointer(i) };

		assert_fails(write(fd, &command, sizeof(command)), EFAULT);
		command.header.command = IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL;
		command.header.out_words = 1;
		if (i < BAD_POINTERS - 1)
			assert_fails(write(fd, &command, sizeof(command)), EFAULT);
	}
	assert_int_equal(fds_from(0, NULL, 0), fds_before);
	close(fd);
}

TEST(an_attribute_at_a_bad_address)
{
	int fd = open_context(0);

	for (size_t i = 0; i < BAD_POINTERS; i++) {
		struct ib_uverbs_ioctl_hdr header = { .object_id = UVERBS_OBJECT_DEVICE,
						      .method_id = UVERBS_METHOD_QUERY_PORT,
						      .num_attrs = 2,
						      .driver_id = SOFTHCA_DRIVER_ID };
		struct ib_uverbs_attr attributes[] = {
			{ .attr_id = UVERBS_ATTR_QUERY_PORT_PORT_NUM, .len = 8, .data = 1 },
			{ .attr_id = UVERBS_ATTR_QUERY_PORT_RESP,
			  .len = 48,
			  .data = (uintptr_t)bad_pointer(i) },
		};
		uint64_t command[(sizeof(header) + sizeof(attributes)) / 8];

		header.length = sizeof(command);
		memcpy(mempcpy(command, &header, sizeof(header)), attributes, sizeof(attributes));
		assert_fails(ioctl(fd, RDMA_VERBS_IOCTL, command), EFAULT);
	}
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_command_at_a_bad_address),
		cmocka_unit_test(a_response_at_a_bad_address),
		cmocka_unit_test(an_attribute_at_a_bad_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
