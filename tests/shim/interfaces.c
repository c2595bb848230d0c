/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "support.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>

#define NETDEV "shim0"
#define ADDRESS "192.0.2.1"

static unsigned int attribute(const char *path)
{
	return strtoul(line_from(open(path, O_RDONLY)), NULL, 0);
}

static unsigned int netdev_index(void)
{
	return attribute("/sys/class/net/" NETDEV "/ifindex");
}

static const char *ipv4_text(const struct sockaddr *address)
{
	return inet_ntoa(((const struct sockaddr_in *)address)->sin_addr);
}

TEST(names_and_indices)
{
	struct if_nameindex *table = MUST_GET(if_nameindex());
	unsigned int ours = 0, loopback = 0;
	char name[IF_NAMESIZE];

	assert_int_not_equal(netdev_index(), 0);
	assert_int_equal(if_nametoindex(NETDEV), netdev_index());
	assert_string_equal(if_indextoname(netdev_index(), name), NETDEV);
	assert_string_equal(if_indextoname(if_nametoindex("lo"), name), "lo");
	assert_int_equal(if_nametoindex("shim1"), 0);
	for (struct if_nameindex *entry = table; entry->if_name; entry++) {
		ours += !strcmp(entry->if_name, NETDEV) && entry->if_index == netdev_index();
		loopback += !strcmp(entry->if_name, "lo");
	}
	assert_int_equal(ours, 1);
	assert_int_equal(loopback, 1);
	if_freenameindex(table);
}

static const struct ifaddrs *find(const struct ifaddrs *list, const char *name, int family)
{
	for (; list; list = list->ifa_next)
		if (!strcmp(list->ifa_name, name) && list->ifa_addr &&
		    list->ifa_addr->sa_family == family)
			return list;
	DIE("%s has no address of family %d", name, family);
}

TEST(getifaddrs_has_both_kinds)
{
	const struct sockaddr_in6 *link_local;
	const struct sockaddr_ll *link;
	struct ifaddrs *list;

	assert_ok(getifaddrs(&list));
	assert_string_equal(ipv4_text(find(list, "lo", AF_INET)->ifa_addr), "127.0.0.1");
	assert_string_equal(ipv4_text(find(list, "lo", AF_INET)->ifa_netmask), "255.0.0.0");
	assert_string_equal(ipv4_text(find(list, NETDEV, AF_INET)->ifa_addr), ADDRESS);
	assert_string_equal(ipv4_text(find(list, NETDEV, AF_INET)->ifa_netmask), "255.255.255.0");
	assert_true(find(list, NETDEV, AF_INET)->ifa_flags & IFF_RUNNING);
	link = (void *)find(list, NETDEV, AF_PACKET)->ifa_addr;
	link_local = (void *)find(list, NETDEV, AF_INET6)->ifa_addr;
	assert_int_equal(link->sll_ifindex, netdev_index());
	assert_int_equal(link_local->sin6_scope_id, netdev_index());
	freeifaddrs(list);
}

static struct ifreq ask(unsigned long request)
{
	struct ifreq answer = { .ifr_name = NETDEV };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_ok(ioctl(fd, request, &answer));
	close(fd);
	return answer;
}

TEST(ioctls_agree_with_sysfs)
{
	struct ifreq address = ask(SIOCGIFADDR), broadcast = ask(SIOCGIFBRDADDR),
		     link = ask(SIOCGIFHWADDR);
	const unsigned char *mac = (unsigned char *)link.ifr_hwaddr.sa_data;
	char text[32];

	assert_int_equal(ask(SIOCGIFINDEX).ifr_ifindex, netdev_index());
	assert_int_equal(ask(SIOCGIFMTU).ifr_mtu, attribute("/sys/class/net/" NETDEV "/mtu"));
	assert_true(ask(SIOCGIFFLAGS).ifr_flags & IFF_UP);
	assert_string_equal(ipv4_text(&address.ifr_addr), ADDRESS);
	assert_string_equal(ipv4_text(&broadcast.ifr_broadaddr), "192.0.2.255");
	snprintf(text, sizeof(text), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
		 mac[3], mac[4], mac[5]);
	assert_string_equal(text, line_from(open("/sys/class/net/" NETDEV "/address", O_RDONLY)));
}

TEST(the_table_of_addresses_ends_with_ours)
{
	struct ifreq by_index = { .ifr_ifindex = (int)netdev_index() }, *last;
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct ifconf table = { 0 };

	assert_ok(ioctl(fd, SIOCGIFNAME, &by_index));
	assert_string_equal(by_index.ifr_name, NETDEV);
	assert_ok(ioctl(fd, SIOCGIFCONF, &table));
	table.ifc_buf = MUST_GET(malloc(table.ifc_len));
	assert_ok(ioctl(fd, SIOCGIFCONF, &table));
	last = &table.ifc_req[table.ifc_len / sizeof(*last) - 1];
	assert_string_equal(last->ifr_name, NETDEV);
	assert_string_equal(ipv4_text(&last->ifr_addr), ADDRESS);
	free(table.ifc_buf);
	assert_fails(ioctl(fd, SIOCGIFINDEX, &(struct ifreq){ .ifr_name = "shim1" }), ENODEV);
	assert_fails(ioctl(-1, SIOCGIFINDEX, &by_index), EBADF);
	close(fd);
}

static unsigned long mapped_pages(void)
{
	return strtoul(line_from(open("/proc/self/statm", O_RDONLY)), NULL, 10);
}

static void abandon_answer(bool by_dup2)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg body;
	} request = { .header = { .nlmsg_len = sizeof(request),
				  .nlmsg_type = RTM_GETLINK,
				  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP } };
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	unsigned long before = mapped_pages();

	assert_int_equal(send(fd, &request, sizeof(request), 0), sizeof(request));
	assert_true(mapped_pages() > before);
	if (by_dup2)
		assert_int_equal(dup2(STDERR_FILENO, fd), fd);
	assert_ok(close(fd));
}

TEST(an_unread_answer_goes_with_its_socket)
{
	unsigned long before;

	abandon_answer(false);
	before = mapped_pages();
	abandon_answer(false);
	abandon_answer(true);
	assert_int_equal(mapped_pages(), before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_and_indices),
		cmocka_unit_test(getifaddrs_has_both_kinds),
		cmocka_unit_test(ioctls_agree_with_sysfs),
		cmocka_unit_test(the_table_of_addresses_ends_with_ours),
		cmocka_unit_test(an_unread_answer_goes_with_its_socket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
