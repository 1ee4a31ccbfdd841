/* Network and InfiniBand traffic, on a fake procfs and sysfs. */
#include "sources/common.h"

#include <stdio.h>

#define IB_PORT(device, port) "/sys/class/infiniband/" device "/ports/" port "/counters/"

/* Interface i has received `scale` times 10^i bytes, and sent twice as many. */
static void write_interfaces(const char *const *names, size_t count, uint64_t scale)
{
    char contents[8192] = "Inter-|   Receive  |  Transmit\n face |bytes packets|bytes packets\n";

    for (size_t i = 0; i < count; i++, scale *= 10)
        sprintf(contents + strlen(contents),
                "%6s:%" PRIu64 " %" PRIu64 " 0 0 0 0 0 0 %400" PRIu64 " 9 0 0 0 0 0 0\n", names[i],
                scale, 3 * scale, 2 * scale);
    write_fake_file("/proc/net/dev", "%s", contents);
}

TEST(the_network_total_counts_each_packet_once)
{
    static const char *const names[] = {"lo", "veth7", "eth0", "bond0", "enp175s0f1np1"};

    write_fake_file("/sys/class/net/eth0/device", "\n");
    write_fake_file("/sys/class/net/enp175s0f1np1/device", "\n");
    write_fake_file("/sys/class/net/bond0/lower_eth0", "\n");
    write_interfaces(names, ARRAY_SIZE(names), 5'000'000'000);
    pmc_set *set = start_set("net-rx-bytes,net-tx-bytes,net::bond0:rx-packets", "process");
    write_interfaces(names, ARRAY_SIZE(names), 5'000'000'001);
    EXPECT_EQUAL(read_value(set, 0), 10100);
    EXPECT_EQUAL(read_value(set, 1), 20200);
    EXPECT_EQUAL(read_value(set, 2), 3000);
    ck_assert_str_eq(pmc_set_event(set, 0)->label, "net-rx-bytes (host-wide)");
    EXPECT_EQUAL(pmc_set_event(set, 0)->flags, PMC_EVENT_PER_HOST);
    ck_assert(is_enumerated("net::veth7:tx-bytes", PMC_EVENTS_NATIVE));

    write_interfaces(names, ARRAY_SIZE(names) - 1, 6'000'000'000);
    EXPECT_EQUAL(read_detail(set, 0).status, PMC_NOT_COUNTED);
    EXPECT_EQUAL(read_detail(set, 2).status, PMC_EXACT);
}

TEST(a_list_of_interfaces_may_exceed_a_page)
{
    static const char *const names[] = {"lo", "a", "b", "c", "d", "e",
                                        "f",  "g", "h", "i", "j", "k"};

    write_interfaces(names, ARRAY_SIZE(names), 0);
    pmc_set *set = start_set("net-tx-bytes", nullptr);
    write_interfaces(names, ARRAY_SIZE(names), 1);
    EXPECT_EQUAL(read_value(set, 0), 222'222'222'220);
}

TEST(a_container_counts_its_virtual_interfaces)
{
    static const char *const names[] = {"lo", "eth0"};

    write_interfaces(names, 1, 0);
    EXPECT_CODE(try_add("net-rx-bytes", nullptr), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("net::lo:rx-bytes");
    EXPECT_CODE(try_add("net::eth0:rx-bytes", nullptr), PMC_EUNAVAIL);
    EXPECT_CODE(try_add("net::lo:rx-byte", nullptr), PMC_ENAME);
    EXPECT_CODE(try_add("net::lo", nullptr), PMC_ENAME);
    write_interfaces(names, 2, 0);
    pmc_set *set = start_set("net-rx-bytes", nullptr);
    write_interfaces(names, 2, 1);
    EXPECT_EQUAL(read_value(set, 0), 10);
}

TEST(a_host_wide_value_belongs_to_no_thread)
{
    pmc_set *set = start_set("task-clock,net::lo:rx-bytes,rss-bytes", nullptr);
    pmc_breakdown *breakdown;

    OK(pmc_set_breakdown(set, PMC_LEVEL_THREAD, &breakdown));
    EXPECT_EQUAL(pmc_breakdown_size(breakdown), 1);
    EXPECT_EQUAL(pmc_breakdown_values(breakdown, 0)[0].status, PMC_EXACT);
    EXPECT_EQUAL(pmc_breakdown_values(breakdown, 0)[1].status, PMC_NOT_COUNTED);
    EXPECT_EQUAL(pmc_breakdown_values(breakdown, 0)[2].status, PMC_NOT_COUNTED);
    pmc_breakdown_destroy(breakdown);
}

static void write_ports(uint64_t first, uint64_t second)
{
    write_fake_file(IB_PORT("mlx5_0", "1") "port_rcv_data", "%" PRIu64 "\n", first);
    write_fake_file(IB_PORT("mlx5_0", "1") "port_xmit_data", "%" PRIu64 "\n", 2 * first);
    write_fake_file(IB_PORT("mlx5_1", "2") "port_rcv_data", "%" PRIu64 "\n", second);
    write_fake_file(IB_PORT("mlx5_1", "2") "port_rcv_packets", "%" PRIu64 "\n", second);
}

TEST(infiniband_data_is_in_units_of_4_bytes)
{
    write_fake_file(IB_PORT("rxe0", "1") "port_rcv_data", "N/A (no PMA)\n");
    EXPECT_CODE(try_add("infiniband-rx-bytes", nullptr), PMC_EUNAVAIL);
    write_ports(UINT64_C(1) << 40, 0);
    pmc_set *set = start_set("infiniband-rx-bytes,infiniband-tx-bytes,"
                             "infiniband::mlx5_1:2:rx-bytes,infiniband::mlx5_1:2:rx-packets",
                             nullptr);
    write_ports((UINT64_C(1) << 40) + 1000, 25);
    EXPECT_EQUAL(read_value(set, 0), 4100);
    EXPECT_EQUAL(read_value(set, 1), 8000);
    EXPECT_EQUAL(read_value(set, 2), 100);
    EXPECT_EQUAL(read_value(set, 3), 25);
    ck_assert_str_eq(pmc_set_event(set, 0)->label, "infiniband-rx-bytes (host-wide)");
    ck_assert(is_enumerated("infiniband::mlx5_0:1:tx-bytes", PMC_EVENTS_NATIVE));
    EXPECT_CODE(try_add("infiniband::mlx5_0:2:rx-bytes", nullptr), PMC_EUNAVAIL);

    write_ports((UINT64_C(1) << 40) + 1000, UINT32_MAX);
    EXPECT_EQUAL(read_detail(set, 0).status, PMC_ESTIMATED);
    EXPECT_EQUAL(read_detail(set, 1).status, PMC_EXACT);
}
