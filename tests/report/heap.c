/* The private heap, and a report that uses it. */
#include "util/heap.h"

#include "report/report.h"
#include "support/support.h"
#include "util/compiler.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static bool is_filled(const char *memory, size_t size, char byte)
{
    return size == 0 || (*memory == byte && memcmp(memory, memory + 1, size - 1) == 0);
}

TEST(blocks_are_zeroed_disjoint_and_kept_by_reallocation)
{
    struct heap heap = {};
    char *blocks[32] = {};
    size_t sizes[ARRAY_SIZE(blocks)] = {};
    unsigned seed = 1;

    for (int step = 0; step < 1000; step++) {
        size_t i = (size_t)rand_r(&seed) % ARRAY_SIZE(blocks);
        size_t size = (size_t)rand_r(&seed) % (1U << rand_r(&seed) % 19);
        if (step % 2) {
            EXPECT(is_filled(blocks[i], sizes[i], (char)i), "block %zu was overwritten", i);
            pmc__heap_free(&heap, blocks[i]);
            blocks[i] = pmc__heap_allocate(&heap, size);
            EXPECT(blocks[i] && is_filled(blocks[i], size, 0), "%zu bytes are not zero", size);
        } else {
            blocks[i] = pmc__heap_reallocate(&heap, blocks[i], size);
            EXPECT(blocks[i] && is_filled(blocks[i], size < sizes[i] ? size : sizes[i], (char)i),
                   "reallocation from %zu to %zu bytes lost data", sizes[i], size);
        }
        EXPECT((uintptr_t)blocks[i] % alignof(max_align_t) == 0, "the block is misaligned");
        memset(blocks[i], (char)i, sizes[i] = size);
    }
    ck_assert_ptr_null(pmc__heap_reallocate(&heap, blocks[0], SIZE_MAX));
    for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
        pmc__heap_free(&heap, blocks[i]);
    pmc__heap_destroy(&heap);
}

constexpr size_t ELEMENT_SIZE = 11;

static int compare_elements(const void *a, const void *b, void *)
{
    return memcmp(a, b, ELEMENT_SIZE);
}

TEST(sorting_agrees_with_qsort)
{
    char actual[70 * ELEMENT_SIZE], expected[sizeof actual];
    unsigned seed = 1;

    for (size_t count = 0; count <= sizeof actual / ELEMENT_SIZE; count++) {
        for (size_t i = 0; i < sizeof actual; i++)
            actual[i] = expected[i] = (char)(rand_r(&seed) % 3);
        pmc__heap_sort(actual, count, ELEMENT_SIZE, compare_elements, nullptr);
        qsort_r(expected, count, ELEMENT_SIZE, compare_elements, nullptr);
        ck_assert_mem_eq(actual, expected, sizeof actual);
    }
}

static const char sample_report[] =
    "{\"format\":\"pmcapi-regions\",\"version\":1,\"ranks\":0,\"events\":[{\"name\":\"cycles\"}],"
    "\"metrics\":[{\"name\":\"twice\",\"formula\":\"2 * "
    "cycles\"}],\"columns\":[{\"event\":\"cycles\"}],"
    "\"regions\":[],\"processes\":[{\"pid\":1,\"threads\":[]}]}";

/* Adds 2000 regions with rows in reverse order, and returns a malloc() copy of the report. */
static char *render_sample(struct heap *heap)
{
    struct report report = {.heap = heap};
    struct process_state state = {
        .notes = &(struct note){"text", 2}, .note_count = 1, .end = END_SIGNAL, .signal = SIGTERM};
    size_t length;

    ck_assert(pmc__report_parse(&report, sample_report, strlen(sample_report)) &&
              pmc__report_compile_metrics(&report));
    report.processes->state = &state;
    struct thread *thread = pmc__report_add_thread(&report, report.processes);
    for (uint32_t i = 1; i <= 2000; i++) {
        const char name[] = {(char)(i % 255 + 1), (char)('a' + i / 255)};
        struct row *row = pmc__report_add_row(&report, thread);
        EXPECT(row && pmc__report_intern_region(&report, 0, name, sizeof name) == (long)i,
               "region %u has another index", i);
        row->region = 2001 - i;
        row->counts[0] = (struct count){.value = i, .coverage = 1, .status = PMC_EXACT};
    }
    pmc__report_sort_rows(&report, thread);
    char *json = pmc__report_render(&report, &length), *copy = strndup(json, length);
    pmc__heap_free(heap, json);
    pmc__report_free(&report);
    return copy;
}

TEST(a_report_is_the_same_with_a_private_heap)
{
    struct heap heap = {};
    char *actual = render_sample(&heap), *expected = render_sample(nullptr);

    ck_assert(strcmp(actual, expected) == 0);
    ck_assert(strstr(actual, "\"metrics\":{\"twice\":4000.0}") && strstr(actual, "[\"\\\\xffa\"]"));
    ck_assert(strstr(actual, "\"end\":\"signal\",\"signal\":\"SIGTERM\"") &&
              !strstr(actual, "incomplete"));
    free(actual);
    free(expected);
    pmc__heap_destroy(&heap);
}
