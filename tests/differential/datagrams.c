/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* UD, and membership of multicast groups. */
#include "scenario.h"

#include <netinet/ip.h>

#define OWN_QKEY 0x80000000U /* asks for the sending QP's */

static struct ibv_ah *ah;

static void send_datagram(struct pair *pair, uint32_t length, uint32_t room, uint32_t qkey)
{
	struct ibv_sge local = sge_at(pair->requester.mr, 0, length);
	struct ibv_send_wr wr = request_for(IBV_WR_SEND, &local, (struct remote){ 0 });

	wr.wr_id = 1;
	wr.wr.ud.ah = ah;
	wr.wr.ud.remote_qpn = pair->responder.qp->qp_num;
	wr.wr.ud.remote_qkey = qkey;
	if (room)
		MUST(try_receive(pair->responder.qp, 2, sge_at(pair->responder.mr, 0, room)));
	observe_error("post", try_send(pair->requester.qp, &wr));
}

static void attempt(const char *name, uint32_t length, uint32_t room, uint32_t qkey, int arrivals)
{
	struct pair pair;

	topic("ud_%s", name);
	pair_open(&pair, IBV_QPT_UD);
	send_datagram(&pair, length, room, qkey);
	observe_outcome(&pair, 1, arrivals);
}

static void header(void)
{
	struct ibv_ah_attr reply;
	struct pair pair;
	struct ibv_wc wc;
	struct iphdr ip;

	topic("ud_header");
	pair_open(&pair, IBV_QPT_UD);
	send_datagram(&pair, 100, 200, QKEY);
	wc = await_success(pair.responder.cq);
	memcpy(&ip, (char *)pair.responder.mr->addr + GRH_SIZE - sizeof(ip), sizeof(ip));
	observe("flags", "%#x", wc.wc_flags);
	observe_truth("source_qp", wc.src_qp == pair.requester.qp->qp_num);
	observe_truth("own_qp", wc.qp_num == pair.responder.qp->qp_num);
	observe("ip", "version %u, protocol %u, %u bytes, ttl %u", ip.version, ip.protocol,
		ntohs(ip.tot_len), ip.ttl);
	observe("reply_path", "%d",
		ibv_init_ah_from_wc(nic.context, PORT, &wc, pair.responder.mr->addr, &reply));
	observe_truth("reply_gids", !memcmp(&reply.grh.dgid, &nic.route.grh.dgid, 16) &&
					    reply.grh.sgid_index == nic.route.grh.sgid_index);
	pair_close(&pair);
}

static void multicast(void)
{
	const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 0x42 } };
	struct ibv_qp_init_attr init = usual_init(IBV_QPT_RC, nic.cq);
	struct ibv_qp *rc = MUST_GET(ibv_create_qp(nic.pd, &init));
	struct ibv_qp *ud;
	struct pair pair;

	topic("multicast");
	pair_open(&pair, IBV_QPT_UD);
	ud = pair.responder.qp;
	observe_error("attach_rc", ibv_attach_mcast(rc, &group, 0));
	observe_error("attach_unicast", ibv_attach_mcast(ud, &nic.route.grh.dgid, 0));
	observe_error("detach_stranger", ibv_detach_mcast(ud, &group, 0));
	observe_error("attach", ibv_attach_mcast(ud, &group, 0));
	observe_error("attach_again", ibv_attach_mcast(ud, &group, 0));
	observe_error("destroy_member", ibv_destroy_qp(ud));
	observe_error("detach", ibv_detach_mcast(ud, &group, 0));
	observe_error("detach_again", ibv_detach_mcast(ud, &group, 0));
	pair_close(&pair);
	MUST(ibv_destroy_qp(rc));
}

void scenario_datagrams(void)
{
	ah = MUST_GET(ibv_create_ah(nic.pd, &nic.route));
	attempt("send", 100, 200, QKEY, 1);
	attempt("exact_fit", 100, 100 + GRH_SIZE, QKEY, 1);
	attempt("own_qkey", 100, 200, OWN_QKEY, 0);
	attempt("wrong_qkey", 100, 200, QKEY + 1, 0);
	attempt("no_receive", 100, 0, QKEY, 0);
	attempt("short_receive", 100, 100, QKEY, 1);
	attempt("above_mtu", 5000, 8000, QKEY, 0);
	header();
	multicast();
	MUST(ibv_destroy_ah(ah));
}
