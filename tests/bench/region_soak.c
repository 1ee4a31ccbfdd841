/* region_soak [MILLIONS]: the full-size soak test, with 256 threads at a time, 10,240 in total, and
 * MILLIONS million region calls. */
#include "bench.h"
#include "region/soak.h"

#include <inttypes.h>

int main(int argc, char **argv)
{
    struct soak soak = {.thread_count = 256, .batch_count = 40};
    long call_count = 1000000 * (argc > 1 ? atol(argv[1]) : 100);
    long calls_per_iteration = 4L * soak.thread_count * soak.batch_count;

    soak.iterations = (call_count + calls_per_iteration - 1) / calls_per_iteration;
    double start_ns = bench_get_time();
    const char *error = run_soak(&soak);
    printf("soak with %s: %" PRIu64 " regions on %d threads in %.1f s: %s\n", getenv("PMC_EVENTS"),
           soak.calls, soak.thread_count * soak.batch_count, (bench_get_time() - start_ns) / 1e9,
           error ? error : "exact");
    printf("  halfway and at the end: %ld and %ld KiB resident, %ld and %ld KiB of heap; "
           "%d descriptors more than at the start\n",
           soak.resident_kib[0], soak.resident_kib[1], soak.heap_bytes[0] / 1024,
           soak.heap_bytes[1] / 1024, soak.descriptor_counts[1] - soak.descriptor_counts[0]);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
