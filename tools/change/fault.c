/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* softhca fault */
#include "change/call.h"
#include "change/fault_kind.h"
#include "cli.h"
#include "commands.h"

#include <getopt.h>
#include <softhca/util.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPERATIONS (UINT64_C(1) << 60)
#define MAX_QP_NUM 0xffffff
#define HELP_COLUMNS 80

static const char help[] =
	"Usage: softhca fault [-n NAME] DEV[/PORT] KIND [--after N] [--count N | --rate P]\n"
	"                     [--qp N] [--pid N]\n\n"
	"Arms a fault on a port of a running fabric, or on all of a device's ports.\n\n"
	"  -n, --name NAME   the fabric of 'softhca run -n NAME'; default: the enclosing run's\n"
	"      --after N     let N matching operations succeed first\n"
	"      --count N     then fail N of them (default: 1)\n"
	"      --rate P      or fail that share of them until cleared, as in 0.01 or 1%\n"
	"      --qp N        match only this queue pair\n"
	"      --pid N       match only this process\n"
	"  -h, --help\n\n"
	"Kinds that count the sends leaving the port:\n"
	"  drop           lose one transmission; RC sends it again after its timeout\n"
	"  delay=MS       hold a send for MS milliseconds\n"
	"  wc=STATUS      complete a send with an error, such as REM_ACCESS_ERR\n"
	"  qp-fatal       put the queue pair in the error state; at once without --after\n"
	"  device-fatal   raise the device's fatal event; at once without --after\n"
	"Kinds that count the messages arriving at it:\n"
	"  rnr            answer as if no receive were posted\n"
	"  cq-overrun     overflow the receiver's completion queue\n"
	"Others:\n"
	"  VERB=ERRNO     fail a call, as in reg_mr=ENOMEM\n"
	"  addr-change    give rdma_cm ids an address-change event, at once\n"
	"  clear          disarm the faults, or those armed with that --qp or --pid\n\n"
	"Examples:\n"
	"  softhca fault softhca0/1 drop --after 100 --count 3\n"
	"  softhca fault softhca0 wc=RETRY_EXC_ERR --qp 0x12\n"
	"  softhca fault -n lab softhca0 modify_qp.rtr=EINVAL --pid 4242\n"
	"  softhca fault softhca0 clear\n\n"
	"Verbs:";

struct arguments {
	const char *name;
	struct fault_spec spec;
	bool counted; /* --after or --count was given */
	bool has_count;
};

static void print_help(void)
{
	size_t column = HELP_COLUMNS;

	fputs(help, stdout);
	for (const char *const *verb = fault_verbs; *verb; verb++) {
		if (column + 1 + strlen(*verb) > HELP_COLUMNS) {
			fputs("\n ", stdout);
			column = 1;
		}
		printf(" %s", *verb);
		column += 1 + strlen(*verb);
	}
	putchar('\n');
}

static bool parse_id(const char *what, uint64_t max, uint32_t *id)
{
	uint64_t number;

	if (!cli_parse_number(what, optarg, 1, max, &number))
		return false;
	*id = (uint32_t)number;
	return true;
}

static bool parse_rate(const char *text, uint32_t *rate)
{
	char *end;
	double share = strtod(text, &end);

	if (*end == '%') {
		share /= 100;
		end++;
	}
	if (*end || !(share * FAULT_RATE_ALL >= 1 && share <= 1)) {
		cli_error("--rate must be above 0 and at most 1, as in 0.01 or 1%%, not '%s'",
			  text);
		return false;
	}
	/* Rounds to the nearest, without libm. */
	*rate = (uint32_t)(2 * share * FAULT_RATE_ALL + 1) / 2;
	return true;
}

static bool take_option(int option, char **argv, struct arguments *arguments)
{
	struct fault_spec *spec = &arguments->spec;

	switch (option) {
	case 'n':
		arguments->name = optarg;
		return true;
	case 'a':
		arguments->counted = true;
		return cli_parse_number("--after", optarg, 0, MAX_OPERATIONS, &spec->after);
	case 'r':
		return parse_rate(optarg, &spec->rate);
	case 'c':
		arguments->counted = arguments->has_count = true;
		return cli_parse_number("--count", optarg, 1, MAX_OPERATIONS, &spec->count);
	case 'q':
		return parse_id("--qp", MAX_QP_NUM, &spec->qp_num);
	case 'p':
		return parse_id("--pid", INT32_MAX, &spec->pid);
	default:
		cli_option_error(option, argv);
		return false;
	}
}

static bool acts_on_qp(const char *verb)
{
	static const char *const starts[] = { "modify_qp",   "query_qp",  "destroy_qp",
					      "post_send",   "post_recv", "attach_mcast",
					      "detach_mcast" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strncmp(verb, starts[i], strlen(starts[i])))
			return true;
	return false;
}

static bool take_kind(const char *text, struct arguments *arguments)
{
	struct fault_spec *spec = &arguments->spec;
	char message[256];

	if (parse_fault_kind(text, spec, &(struct model_error){ message, sizeof(message) })) {
		cli_error("%s", message);
		return false;
	}
	if (arguments->counted && (spec->kind == FAULT_CLEAR || spec->kind == FAULT_ADDR_CHANGE)) {
		cli_error("%s acts at once, and takes no --after or --count", text);
		return false;
	}
	if (spec->rate && (spec->kind == FAULT_CLEAR || spec->kind == FAULT_ADDR_CHANGE)) {
		cli_error("%s acts at once, and takes no --rate", text);
		return false;
	}
	if (spec->rate && arguments->has_count) {
		cli_error("give --count or --rate, not both");
		return false;
	}
	if (spec->rate)
		spec->count = MAX_OPERATIONS;
	if (spec->qp_num && spec->kind == FAULT_VERB && !acts_on_qp(spec->verb)) {
		cli_error("--qp would never match: %s acts on no existing queue pair", spec->verb);
		return false;
	}
	return true;
}

int command_fault(int argc, char **argv)
{
	static const struct option options[] = {
		{ "name", required_argument, NULL, 'n' },
		{ "after", required_argument, NULL, 'a' },
		{ "count", required_argument, NULL, 'c' },
		{ "rate", required_argument, NULL, 'r' },
		{ "qp", required_argument, NULL, 'q' },
		{ "pid", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct control_request request = { .op = CONTROL_FAULT };
	struct arguments arguments = { .spec.count = 1 };
	int option;

	while ((option = getopt_long(argc, argv, ":n:h", options, NULL)) != -1) {
		if (option == 'h') {
			print_help();
			return EXIT_SUCCESS;
		}
		if (!take_option(option, argv, &arguments))
			return EXIT_USAGE;
	}
	if (argc - optind != 2) {
		cli_error(
			"fault needs a device and one kind, as in 'softhca fault softhca0/1 drop'");
		return EXIT_USAGE;
	}
	if (!parse_change_target(argv[optind], &request.fault.target) ||
	    !take_kind(argv[optind + 1], &arguments))
		return EXIT_USAGE;
	request.fault.spec = arguments.spec;
	return call_fabric(arguments.name, &request, &request.fault.target, NULL, 0);
}
