/* A program that was compiled against pmcapi 0.1 must keep running. The structs here are copies of
 * that release's layouts, and must never be edited. The library may only append fields, and only to
 * a struct that it allocates and returns by pointer. */
#include "support/support.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct v01_sampler_opts {
    size_t size;
    const char *event, *scope;
    uint64_t period, frequency;
    size_t ring_bytes, stack_bytes;
    unsigned flags;
};

struct v01_record {
    int type, pid, tid, cpu;
    uint64_t time;
    struct {
        uint64_t address, data_address, period;
        int in_kernel;
        const uint64_t *chain;
        size_t depth, kernel_depth;
        struct {
            uint64_t address, stack_pointer, frame_pointer, link;
            const unsigned char *bytes;
            size_t size;
        } stack;
    } sample;
    struct {
        uint64_t start, size, offset, inode;
        const char *path;
    } mapping;
    const char *name;
    int parent_pid;
};

struct v01_sampler_info {
    const char *event, *modes, *unit;
    uint64_t period, frequency;
    size_t ring_bytes;
    uint64_t counted, samples, lost, throttled;
};

struct v01_object {
    int level, id, os_id;
    unsigned flags;
    const char *name, *command, *cpus;
    size_t cpu_count;
    uint64_t bytes;
};

struct v01_cache {
    unsigned level;
    int kind;
    uint64_t bytes;
    unsigned line_bytes;
    int ways;
};

enum { V01_SAMPLE, V01_MAPPING, V01_NAME, V01_EXEC, V01_BIRTH, V01_EXIT, V01_END };
enum { V01_CHAIN = 1, V01_DATA_ADDRESS = 2, V01_STACK = 4, V01_TASKS = 8 };

#define EXPECT_SAME_FIELD(type, field)                                                 \
    EXPECT(offsetof(struct v01_##type, field) == offsetof(struct pmc_##type, field) && \
               sizeof(struct v01_##type){}.field == sizeof(struct pmc_##type){}.field, \
           "the offset or size of pmc_" #type "." #field " has changed since 0.1")

TEST(record_fields_keep_their_offsets_and_sizes)
{
    EXPECT_SAME_FIELD(record, type);
    EXPECT_SAME_FIELD(record, pid);
    EXPECT_SAME_FIELD(record, tid);
    EXPECT_SAME_FIELD(record, cpu);
    EXPECT_SAME_FIELD(record, time);
    EXPECT_SAME_FIELD(record, sample);
    EXPECT_SAME_FIELD(record, sample.address);
    EXPECT_SAME_FIELD(record, sample.data_address);
    EXPECT_SAME_FIELD(record, sample.period);
    EXPECT_SAME_FIELD(record, sample.in_kernel);
    EXPECT_SAME_FIELD(record, sample.chain);
    EXPECT_SAME_FIELD(record, sample.depth);
    EXPECT_SAME_FIELD(record, sample.kernel_depth);
    EXPECT_SAME_FIELD(record, sample.stack);
    EXPECT_SAME_FIELD(record, sample.stack.address);
    EXPECT_SAME_FIELD(record, sample.stack.stack_pointer);
    EXPECT_SAME_FIELD(record, sample.stack.frame_pointer);
    EXPECT_SAME_FIELD(record, sample.stack.link);
    EXPECT_SAME_FIELD(record, sample.stack.bytes);
    EXPECT_SAME_FIELD(record, sample.stack.size);
    EXPECT_SAME_FIELD(record, mapping);
    EXPECT_SAME_FIELD(record, mapping.start);
    EXPECT_SAME_FIELD(record, mapping.size);
    EXPECT_SAME_FIELD(record, mapping.offset);
    EXPECT_SAME_FIELD(record, mapping.inode);
    EXPECT_SAME_FIELD(record, mapping.path);
    EXPECT_SAME_FIELD(record, name);
    EXPECT_SAME_FIELD(record, parent_pid);
}

TEST(option_statistics_and_topology_fields_keep_their_offsets_and_sizes)
{
    EXPECT_SAME_FIELD(sampler_opts, size);
    EXPECT_SAME_FIELD(sampler_opts, event);
    EXPECT_SAME_FIELD(sampler_opts, scope);
    EXPECT_SAME_FIELD(sampler_opts, period);
    EXPECT_SAME_FIELD(sampler_opts, frequency);
    EXPECT_SAME_FIELD(sampler_opts, ring_bytes);
    EXPECT_SAME_FIELD(sampler_opts, stack_bytes);
    EXPECT_SAME_FIELD(sampler_opts, flags);
    EXPECT_SAME_FIELD(sampler_info, event);
    EXPECT_SAME_FIELD(sampler_info, modes);
    EXPECT_SAME_FIELD(sampler_info, unit);
    EXPECT_SAME_FIELD(sampler_info, period);
    EXPECT_SAME_FIELD(sampler_info, frequency);
    EXPECT_SAME_FIELD(sampler_info, ring_bytes);
    EXPECT_SAME_FIELD(sampler_info, counted);
    EXPECT_SAME_FIELD(sampler_info, samples);
    EXPECT_SAME_FIELD(sampler_info, lost);
    EXPECT_SAME_FIELD(sampler_info, throttled);
    EXPECT_SAME_FIELD(object, level);
    EXPECT_SAME_FIELD(object, id);
    EXPECT_SAME_FIELD(object, os_id);
    EXPECT_SAME_FIELD(object, flags);
    EXPECT_SAME_FIELD(object, name);
    EXPECT_SAME_FIELD(object, command);
    EXPECT_SAME_FIELD(object, cpus);
    EXPECT_SAME_FIELD(object, cpu_count);
    EXPECT_SAME_FIELD(object, bytes);
    EXPECT_SAME_FIELD(cache, level);
    EXPECT_SAME_FIELD(cache, kind);
    EXPECT_SAME_FIELD(cache, bytes);
    EXPECT_SAME_FIELD(cache, line_bytes);
    EXPECT_SAME_FIELD(cache, ways);
}

/* Copies only the bytes that a 0.1 program reads. */
static struct v01_record read_v01_record(pmc_sampler *sampler)
{
    const struct pmc_record *record;
    struct v01_record copy;

    OK(pmc_sampler_next(sampler, &record));
    EXPECT(record, "a stopped sampler returned no record");
    EXPECT(PMC_RECORD_HAS(record, size) && record->size <= sizeof *record &&
               sizeof *record - record->size < alignof(struct pmc_record),
           "record->size is %u, which is not the end of the last field", record->size);
    memcpy(&copy, record, sizeof copy);
    return copy;
}

/* Linux records no user-mode call chains on MIPS. */
#ifdef __mips__
#define HAS_USER_CHAINS false
#else
#define HAS_USER_CHAINS true
#endif

/* The options end at an inaccessible page, so the library faults if it reads more than the 0.1
 * struct. In the second iteration their `size` is 0, which also means the 0.1 size. */
TEST_LOOP(a_program_with_the_first_layout_reads_every_record, 2)
{
    enum { PAGE_COUNT = 20 };
    size_t page_size = (size_t)getpagesize();
    char *pages = map_fresh_pages(PAGE_COUNT), *guarded = map_fresh_pages(2);
    struct v01_sampler_opts *opts = (struct v01_sampler_opts *)(void *)(guarded + page_size) - 1;
    unsigned fault_count = 0, sample_count = 0, mapping_count = 0, name_count = 0, fork_count = 0;
    pmc_sampler *sampler;

    skip_unless_perf();
    ck_assert_int_eq(mprotect(guarded + page_size, page_size, PROT_NONE), 0);
    *opts = (struct v01_sampler_opts){.size = _i ? 0 : sizeof *opts,
                                      .event = "page-faults:u",
                                      .period = 1,
                                      .flags = V01_CHAIN | V01_DATA_ADDRESS | V01_TASKS};
    OK(pmc_sampler_start(&sampler, (const void *)opts));
    touch_pages(pages, PAGE_COUNT);
    prctl(PR_SET_NAME, "renamed");
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    ck_assert_int_eq(waitpid(child, nullptr, 0), child);
    OK(pmc_sampler_stop(sampler));

    for (struct v01_record record; (record = read_v01_record(sampler)).type != V01_END;) {
        EXPECT_RANGE(record.type, V01_SAMPLE, V01_EXIT);
        sample_count += record.type == V01_SAMPLE;
        fault_count += record.type == V01_SAMPLE && record.tid == getpid() &&
                       record.sample.data_address - (uintptr_t)pages < PAGE_COUNT * page_size &&
                       (!HAS_USER_CHAINS || record.sample.chain[0] == record.sample.address);
        mapping_count += record.type == V01_MAPPING &&
                         strstr(record.mapping.path, "check_profile") &&
                         (uintptr_t)read_v01_record - record.mapping.start < record.mapping.size;
        name_count += record.type == V01_NAME && strcmp(record.name, "renamed") == 0;
        fork_count +=
            record.type == V01_BIRTH && record.pid == child && record.parent_pid == getpid();
    }
    ck_assert_uint_eq(fault_count, PAGE_COUNT);
    ck_assert_uint_eq(mapping_count, 1);
    ck_assert_uint_eq(name_count, 1);
    ck_assert_uint_eq(fork_count, 1);

    struct v01_sampler_info info;
    memcpy(&info, pmc_sampler_describe(sampler), sizeof info);
    ck_assert_str_eq(info.modes, "u");
    ck_assert_uint_eq(info.samples, sample_count);
    pmc_sampler_destroy(sampler);
}
