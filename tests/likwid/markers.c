/* Each thread takes 100 page faults in "first" alone, 200 in both regions, and 400 in "second"
 * alone. "second" starts in one parallel block and stops in another. */
#include <likwid/likwid-marker.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void cause_page_faults(size_t page_count)
{
    size_t page_size = (size_t)getpagesize(), size = page_count * page_size;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page_size)
        ((volatile char *)pages)[offset] = 1;
}

static void print_region(const char *tag)
{
    double events[2] = {-1, -1}, seconds = -1;
    int event_count = 1, call_count = -1;

    LIKWID_MARKER_GET(tag, &event_count, events, &seconds, &call_count);
    printf("%s %d %d %d %.0f %.0f\n", tag, call_count, seconds > 0, event_count, events[0],
           events[1]);
}

int main(void)
{
    /* With the OpenMP add-on, this begins a region before LIKWID_MARKER_INIT. */
#pragma omp parallel
    cause_page_faults(1);

    LIKWID_MARKER_INIT;
#pragma omp parallel
    {
        LIKWID_MARKER_THREADINIT;
        LIKWID_MARKER_REGISTER("first");
        LIKWID_MARKER_START("first");
        cause_page_faults(800);
        LIKWID_MARKER_STOP("first");
        LIKWID_MARKER_RESET("first");

        LIKWID_MARKER_START("first");
        cause_page_faults(100);
        LIKWID_MARKER_START("second");
        cause_page_faults(200);
        LIKWID_MARKER_STOP("first");
    }
    LIKWID_MARKER_SWITCH;
#pragma omp parallel
    {
        cause_page_faults(400);
        LIKWID_MARKER_STOP("second");
    }
    print_region("first");
    print_region("unknown");
    LIKWID_MARKER_CLOSE;
    return 0;
}
