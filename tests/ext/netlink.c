/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Replies that no working kernel sends, and so the emulator doesn't either. */
#include "nldev_reply.h"
#include "unit.h"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

struct reply {
	struct nlmsghdr header;
	struct nlattr index_header;
	uint32_t index;
	struct nlattr name_header;
	char name[8];
	struct nlattr flags_header;
	uint32_t flags[2];
};

static const struct reply good = {
	{ sizeof(good), RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), NLM_F_MULTI, 1, 0 },
	{ 8, RDMA_NLDEV_ATTR_DEV_INDEX },
	7,
	{ 11, RDMA_NLDEV_ATTR_DEV_NAME },
	"mlx5_1",
	{ 12, RDMA_NLDEV_ATTR_CAP_FLAGS },
	{ 0x80000001, 0x80000001 },
};

static int read_reply(void *datagram, size_t size, const char *device, struct nldev_answer *answer)
{
	*answer = (struct nldev_answer){ .device = device };
	return softhca_nldev_read_reply(datagram, (int)size, answer);
}

static void only_the_whole_name_matches(void **state UNUSED)
{
	struct reply replies[] = { good, good };
	struct nldev_answer answer;

	replies[1].index = 8;
	replies[1].name[5] = '2';
	assert_int_equal(read_reply(replies, sizeof(replies), "mlx5_1", &answer), 0);
	assert_true(answer.found && answer.has_flags && !answer.complete);
	assert_int_equal(answer.index, 7);
	assert_int_equal(answer.flags, 0x8000000180000001);
	assert_int_equal(read_reply(replies, sizeof(replies), "mlx5_10", &answer), 0);
	assert_false(answer.found);
	assert_int_equal(read_reply(replies, sizeof(replies), "mlx5", &answer), 0);
	assert_false(answer.found);
}

static void malformed_replies_are_refused(void **state UNUSED)
{
	struct reply replies[] = { good, good, good, good };
	struct nldev_answer answer;

	for (size_t size = 1; size < sizeof(good); size++)
		assert_int_equal(read_reply(replies, size, "mlx5_1", &answer), EPROTO);
	replies[0].header.nlmsg_len = UINT32_MAX;
	replies[1].flags_header.nla_len = 8;
	replies[2].name[6] = 'x';
	replies[3].index_header.nla_type = 99;
	for (size_t i = 0; i < COUNT_OF(replies); i++)
		assert_int_equal(read_reply(&replies[i], sizeof(good), "mlx5_1", &answer), EPROTO);
}

static void an_error_or_a_failed_dump_gives_its_errno(void **state UNUSED)
{
	struct {
		struct nlmsghdr header;
		int status;
	} end = { { sizeof(end), NLMSG_ERROR, 0, 1, 0 }, -EPERM };
	struct nldev_answer answer;

	assert_int_equal(read_reply(&end, sizeof(end), "mlx5_1", &answer), EPERM);
	end.header.nlmsg_type = NLMSG_DONE;
	assert_int_equal(read_reply(&end, sizeof(end), "mlx5_1", &answer), EPERM);
	end.status = INT32_MIN;
	assert_int_equal(read_reply(&end, sizeof(end), "mlx5_1", &answer), EPROTO);
	end.status = 0;
	assert_int_equal(read_reply(&end, sizeof(end), "mlx5_1", &answer), 0);
	assert_true(answer.complete);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_whole_name_matches),
		cmocka_unit_test(malformed_replies_are_refused),
		cmocka_unit_test(an_error_or_a_failed_dump_gives_its_errno),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
