/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "cli.h"
#include "commands.h"
#include "output.h"
#include "report.h"
#include "target.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
	"Usage: softhca info [--json] [--check [--min-gbps N]] [DEV[/PORT]]\n\n"
	"Describes the RDMA devices, real or emulated, and what is wrong with them. Name a device to\n"
	"see its identity, capabilities and GIDs too.\n\n"
	"Options:\n"
	"  --json        print everything as one JSON object\n"
	"  --check       exit with 1 if there is a warning, or no device\n"
	"  --min-gbps N  also warn of an active port that is slower than N Gb/s; implies --check\n"
	"  -h, --help    print this help\n\n"
	"It warns of a bond member that is down, a port that is slower than its siblings or stuck in\n"
	"INIT, a PCIe link that is below its maximum or slower than the port, and a RoCE port with no\n"
	"GID or only link-local ones.\n\n"
	"Examples:\n"
	"  softhca info                             this host\n"
	"  softhca run softhca info softhca0        one emulated device, in full\n"
	"  softhca info --check --min-gbps 400      a node's health check\n"
	"  softhca info --json mlx5_0/1 | jq '.devices[0].ports[0].best_gid'\n"
	"  SYSFS_PATH=saved/sys softhca info        another host's saved sysfs\n";

struct options {
	bool help, json, check;
	uint64_t min_mbps;
	struct cli_target target; /* with no device, all of them */
};

static bool parse_min_gbps(const char *text, struct options *options)
{
	const char *end = softhca_gbps_parse(text, &options->min_mbps);

	options->check = true;
	if (end && !*end)
		return true;
	cli_error("--min-gbps must be a number of Gb/s, such as 100 or 2.5, not '%s'", text);
	return false;
}

static bool parse_options(int argc, char **argv, struct options *options)
{
	enum {
		JSON = 256,
		CHECK,
		MIN_GBPS
	};
	static const struct option known[] = {
		{ "json", no_argument, NULL, JSON },
		{ "check", no_argument, NULL, CHECK },
		{ "min-gbps", required_argument, NULL, MIN_GBPS },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, ":h", known, NULL)) != -1) {
		if (option == '?' || option == ':') {
			report_bad_option(option, argv);
			return false;
		}
		if (option == MIN_GBPS && !parse_min_gbps(optarg, options))
			return false;
		options->json |= option == JSON;
		options->check |= option == CHECK;
		options->help |= option == 'h';
	}
	return parse_optional_target(argc, argv, &options->target);
}

static bool select_ports(struct report *report, const struct cli_target *target)
{
	bool has_device = !target->device[0], has_port = !target->has_port;

	for (size_t i = 0; i < report->device_count; i++) {
		struct device_report *device = &report->devices[i];

		device->shown = !target->device[0] || !strcmp(device->name, target->device);
		has_device |= device->shown;
		for (size_t j = 0; device->shown && j < device->port_count; j++) {
			struct port_report *port = &device->ports[j];

			port->shown = !target->has_port || port->number == target->port;
			has_port |= port->shown;
		}
	}
	if (!has_device || !has_port)
		report_missing_target(target, has_device);
	return has_device && has_port;
}

static void check_minimum(struct port_report *port, uint64_t min_mbps)
{
	if (port->state != IBV_PORT_ACTIVE || port->mbps.value >= min_mbps)
		return;
	if (port->mbps.known)
		port_add_warning(port, "the port runs at %s Gb/s, slower than the required %s Gb/s",
				 THOUSANDS(port->mbps.value), THOUSANDS(min_mbps));
	else
		port_add_warning(port, "the port's speed is unknown, and %s Gb/s is required",
				 THOUSANDS(min_mbps));
}

/* Returns whether there are devices, and the shown ports are free of warnings. */
static bool judge(struct report *report, uint64_t min_mbps)
{
	bool healthy = report->device_count;

	report_add_warnings(report);
	for (size_t i = 0; i < report->device_count; i++) {
		for (size_t j = 0; j < report->devices[i].port_count; j++) {
			struct port_report *port = &report->devices[i].ports[j];

			check_minimum(port, min_mbps);
			healthy &= !port->shown || !port->warning_count;
		}
	}
	return healthy;
}

static int describe(struct report *report, const struct options *options)
{
	bool healthy;

	if (!select_ports(report, &options->target))
		return EXIT_USAGE;
	healthy = judge(report, options->min_mbps);
	if (options->json) {
		report_print_json(report);
	} else if (report->device_count) {
		report_print_table(report);
		report_print_details(report, options->target.device[0]);
	} else {
		puts("There are no RDMA devices. 'softhca run softhca info' shows an emulated one.");
	}
	return healthy || !options->check ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_info(int argc, char **argv)
{
	struct options options = { 0 };
	struct ibv_device **verbs_devices;
	struct report report;
	int status;

	if (!parse_options(argc, argv, &options))
		return EXIT_USAGE;
	if (options.help) {
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	verbs_devices = ibv_get_device_list(NULL);
	report_gather(&report, verbs_devices);
	if (verbs_devices)
		ibv_free_device_list(verbs_devices);
	status = describe(&report, &options);
	report_free(&report);
	return status;
}
