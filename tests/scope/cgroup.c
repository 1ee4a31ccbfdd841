/* The scope cgroup:PATH. */
#include "scope/common.h"
#include "scope/scope.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

static void expect_directory(const char *spec, const char *suffix)
{
    struct scope scope;

    OK(pmc__scope_parse(&scope, spec, false));
    ck_assert(scope.kind == SCOPE_CPUS);
    ck_assert_str_eq(scope.cgroup + strlen(getenv("PMC_SYSROOT")), suffix);
    pmc__scope_free(&scope);
}

TEST(a_cgroup_is_found_under_the_mount_of_its_controller)
{
    struct scope scope;

    create_fake_machine("pack:1 core:1 pu:1");
    write_fake_file("/v2/Job 1/cgroup.procs", "");
    write_fake_file("/v1/Job 1/cgroup.procs", "");
    write_fake_file("/proc/self/mounts", "none /cpu cgroup rw,cpu 0 0\n");
    EXPECT_CODE(pmc__scope_parse(&scope, "cgroup:Job 1", false), PMC_EUNAVAIL);

    write_fake_file("/proc/self/mounts", "none /v2 cgroup2 rw 0 0\n");
    expect_directory(" CGROUP: Job 1 ", "/v2/Job 1");
    expect_directory("system,cgroup:/v2/Job 1", "/v2//Job 1");
    EXPECT_CODE(pmc__scope_parse(&scope, "cgroup:job 1", false), PMC_ETARGET);
    EXPECT_CODE(pmc__scope_parse(&scope, "cgroup:", false), PMC_EINVAL);
    EXPECT_CODE(pmc__scope_parse(&scope, "cgroup:/,cgroup:Job 1", false), PMC_EINVAL);
    EXPECT_CODE(pmc__scope_parse(&scope, "cgroup:/,process", false), PMC_EINVAL);

    write_fake_file("/proc/self/mounts",
                    "none /v2 cgroup2 rw 0 0\nnone /v1 cgroup rw,perf_event 0 0\n");
    expect_directory("cgroup:Job 1", "/v1/Job 1");
}

static void write_control_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY);

    ck_assert(write(fd, text, strlen(text)) == (ssize_t)strlen(text) && close(fd) == 0);
}

static void fault_pages(size_t page_count)
{
    touch_pages(map_fresh_pages(page_count), page_count);
}

/* It creates a cgroup, so it does not run on the host. */
TEST_IF(a_cgroup_scope_counts_only_its_members, is_in_guest() && geteuid() == 0)
{
    struct pmc_set_opts opts = {sizeof opts, "cgroup:job"};
    struct pmc_value value;
    pmc_set *set;

    ck_assert(unshare(CLONE_NEWNS) == 0);
    if (mount("none", "/sys/fs/cgroup", "cgroup2", 0, nullptr) != 0)
        skip("the kernel has no cgroup2");
    /* The kernel enables perf_event in child cgroups only once another controller is enabled. */
    write_control_file("/sys/fs/cgroup/cgroup.subtree_control", "+pids");
    ck_assert(mkdir("/sys/fs/cgroup/job", 0755) == 0);
    OK(pmc_set_create(&set, &opts));
    OK(pmc_set_add(set, "page-faults"));
    OK(pmc_set_start(set));
    fault_pages(200);
    write_control_file("/sys/fs/cgroup/job/cgroup.procs", "0");
    fault_pages(100);
    write_control_file("/sys/fs/cgroup/cgroup.procs", "0");
    fault_pages(200);
    usleep(100'000);
    OK(pmc_set_read_detail(set, &value, 1));
    EXPECT_RANGE(value.value, 100, 110);
    ck_assert(value.status == PMC_EXACT);
    pmc_set_destroy(set);
    ck_assert(rmdir("/sys/fs/cgroup/job") == 0);
}
