/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Queries, protection domains, memory regions and address handles. */
#include "scenario.h"

#include <fcntl.h>
#include <sys/mman.h>

#define PAGE ((size_t)4096)

static void queries(void)
{
	struct ibv_gid_entry entry, table[64];
	struct ibv_device_attr_ex device;
	struct ibv_port_attr port;
	int last = port_attr.gid_tbl_len - 1;
	union ibv_gid gid;
	__be16 pkey = 0;

	topic("query");
	observe_error("device_ex", ibv_query_device_ex(nic.context, NULL, &device));
	observe_truth("device_ex_agrees", device.orig_attr.max_qp == limits.max_qp &&
						  device.orig_attr.node_guid == limits.node_guid);
	observe_truth("guid_agrees", ibv_get_device_guid(nic.context->device) == limits.node_guid);
	observe("ports", "%u and %u", limits.phys_port_cnt, device.phys_port_cnt_ex);
	observe("atomic_cap", "%d", limits.atomic_cap);
	observe("port", "state %d, physical %u, link layer %u, flags %#x, lid %u", port_attr.state,
		port_attr.phys_state, port_attr.link_layer, port_attr.flags, port_attr.lid);
	observe("port_cap_flags", "%#x", port_attr.port_cap_flags);
	observe_error("port_0", ibv_query_port(nic.context, 0, &port));
	observe_error("port_2", ibv_query_port(nic.context, 2, &port));
	observe_error("gid_empty", ibv_query_gid_ex(nic.context, PORT, last, &entry, 0));
	observe_error("gid_past_table", ibv_query_gid_ex(nic.context, PORT, last + 1, &entry, 0));
	observe_error("gid_port_2", ibv_query_gid_ex(nic.context, 2, 0, &entry, 0));
	observe_error("gid_flags", ibv_query_gid_ex(nic.context, PORT, 0, &entry, 1));
	observe("plain_gid_empty", "%d", ibv_query_gid(nic.context, PORT, last, &gid));
	observe("plain_gid_past_table", "%d", ibv_query_gid(nic.context, PORT, last + 1, &gid));
	observe_truth("gid_table", ibv_query_gid_table(nic.context, table, 64, 0) >= 2);
	observe_error("gid_table_short", (int)-ibv_query_gid_table(nic.context, table, 1, 0));
	observe("pkey_0", "%d", ibv_query_pkey(nic.context, PORT, 0, &pkey));
	observe("pkey_0_value", "%#x", pkey);
	observe("pkey_past_table", "%d",
		ibv_query_pkey(nic.context, PORT, port_attr.pkey_tbl_len, &pkey));
}

static void busy_domains(void *page)
{
	struct ibv_pd *pd = MUST_GET(ibv_alloc_pd(nic.context));
	struct ibv_qp_init_attr init = usual_init(IBV_QPT_RC, nic.cq);
	struct ibv_srq_init_attr srq_init = { .attr = { .max_wr = 4, .max_sge = 1 } };
	void *user;

	topic("dealloc_pd");
	user = MUST_GET(ibv_reg_mr(pd, page, PAGE, 0));
	observe_error("with_mr", ibv_dealloc_pd(pd));
	MUST(ibv_dereg_mr(user));
	user = MUST_GET(ibv_create_qp(pd, &init));
	observe_error("with_qp", ibv_dealloc_pd(pd));
	MUST(ibv_destroy_qp(user));
	user = MUST_GET(ibv_create_srq(pd, &srq_init));
	observe_error("with_srq", ibv_dealloc_pd(pd));
	MUST(ibv_destroy_srq(user));
	user = MUST_GET(ibv_create_ah(pd, &nic.route));
	observe_error("with_ah", ibv_dealloc_pd(pd));
	MUST(ibv_destroy_ah(user));
	user = MUST_GET(ibv_alloc_mw(pd, IBV_MW_TYPE_1));
	observe_error("with_mw", ibv_dealloc_pd(pd));
	MUST(ibv_dealloc_mw(user));
	observe_error("unused", ibv_dealloc_pd(pd));
}

static void try_region(const char *name, void *address, size_t length, unsigned int access)
{
	TRY(name, ibv_reg_mr_iova2(nic.pd, address, length, (uintptr_t)address, access),
	    ibv_dereg_mr);
}

static void regions(char *pages)
{
	char *read_only = pages + PAGE, *forbidden = pages + 2 * PAGE, *hole = pages + 3 * PAGE;

	MUST(mprotect(read_only, PAGE, PROT_READ));
	MUST(mprotect(forbidden, PAGE, PROT_NONE));
	MUST(munmap(hole, PAGE));
	topic("reg_mr");
	try_region("no_access", pages, PAGE, 0);
	try_region("all_access", pages, PAGE, NIC_ALL_ACCESS);
	try_region("unaligned", pages + 3, 5, NIC_ALL_ACCESS);
	try_region("remote_write_alone", pages, PAGE, IBV_ACCESS_REMOTE_WRITE);
	try_region("remote_atomic_alone", pages, PAGE, IBV_ACCESS_REMOTE_ATOMIC);
	try_region("remote_read_alone", pages, PAGE, IBV_ACCESS_REMOTE_READ);
	try_region("relaxed_ordering", pages, PAGE, IBV_ACCESS_RELAXED_ORDERING);
	try_region("unknown_optional_flag", pages, PAGE, 1 << 25);
	try_region("unknown_flag", pages, PAGE, 1 << 15);
	try_region("on_demand", pages, PAGE, IBV_ACCESS_ON_DEMAND);
	try_region("empty", pages, 0, 0);
	try_region("null", NULL, PAGE, 0);
	try_region("wrapping", pages, SIZE_MAX, 0);
	try_region("unmapped", hole, PAGE, 0);
	try_region("partly_forbidden", pages, 3 * PAGE, 0);
	try_region("read_only_for_reading", read_only, PAGE, IBV_ACCESS_REMOTE_READ);
	try_region("read_only_for_writing", read_only, PAGE, IBV_ACCESS_LOCAL_WRITE);
	try_region("forbidden", forbidden, PAGE, 0);
	TRY("iova", ibv_reg_mr_iova2(nic.pd, pages, PAGE, 0x7000, 0), ibv_dereg_mr);
	TRY("iova_at_another_offset", ibv_reg_mr_iova2(nic.pd, pages, PAGE, 0x7001, 0),
	    ibv_dereg_mr);
}

static void reregistration(void *page)
{
	struct ibv_mr *mr = MUST_GET(ibv_reg_mr(nic.pd, page, PAGE, IBV_ACCESS_LOCAL_WRITE));
	int result = ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, NIC_ALL_ACCESS);

	topic("rereg_mr");
	observe_error("access", result ? errno : 0);
	result = ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, page, 8, 0);
	observe_error("translation", result ? errno : 0);
	observe_error("dereg", ibv_dereg_mr(mr));
}

#define TRY_ADDRESS(name, change)                                        \
	do {                                                             \
		struct ibv_ah_attr attr = nic.route;                     \
		attr.change;                                             \
		TRY(name, ibv_create_ah(nic.pd, &attr), ibv_destroy_ah); \
	} while (0)

static void addresses(void)
{
	topic("create_ah");
	TRY_ADDRESS("plain", sl = 0);
	TRY_ADDRESS("service_level", sl = 7);
	TRY_ADDRESS("without_grh", is_global = 0);
	TRY_ADDRESS("port_0", port_num = 0);
	TRY_ADDRESS("port_2", port_num = 2);
	TRY_ADDRESS("empty_gid", grh.sgid_index = 20);
	TRY_ADDRESS("zero_destination", grh.dgid = (union ibv_gid){ 0 });
	TRY_ADDRESS("ipv6_destination_from_ipv4", grh.dgid.raw[0] = 0x20);
}

static void absent_features(void)
{
	struct ibv_xrcd_init_attr xrcd = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_wq_init_attr wq = { .max_wr = 1, .max_sge = 1, .pd = nic.pd, .cq = nic.cq };

	topic("optional");
	TRY("xrcd", ibv_open_xrcd(nic.context, &xrcd), ibv_close_xrcd);
	TRY("td", ibv_alloc_td(nic.context, &(struct ibv_td_init_attr){ 0 }), ibv_dealloc_td);
	TRY("dm", ibv_alloc_dm(nic.context, &(struct ibv_alloc_dm_attr){ .length = 8 }),
	    ibv_free_dm);
	TRY("wq", ibv_create_wq(nic.context, &wq), ibv_destroy_wq);
	TRY("null_mr", ibv_alloc_null_mr(nic.pd), ibv_dereg_mr);
}

void scenario_objects(void)
{
	char *pages = map_private(5 * PAGE);

	queries();
	busy_domains(pages);
	regions(pages);
	reregistration(pages);
	addresses();
	absent_features();
}
