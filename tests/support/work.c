/* Workloads with known event counts. */
#include "support.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static size_t page_size;

[[gnu::constructor]] static void init_page_size(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
}

char *map_fresh_pages(size_t page_count)
{
    size_t bytes = (page_count + 1) * page_size;
    char *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT(memory != MAP_FAILED, "mmap failed");
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    touch_pages(memory, 1); /* faults in the code of touch_pages */
    return memory + page_size;
}

[[gnu::noinline, gnu::no_sanitize("address", "thread")]] void touch_pages(char *memory,
                                                                          size_t page_count)
{
    for (size_t i = 0; i < page_count; i++)
        ((volatile char *)memory)[i * page_size] = 1;
}

[[gnu::noinline]] void run_loop(unsigned long iterations)
{
#if defined(__x86_64__) || defined(__i386__)
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(iterations) : : "cc");
#elif defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("1: subs %0, %0, #1\n bne 1b" : "+r"(iterations) : : "cc");
#elif defined(__powerpc__)
    __asm__ volatile("1: addic. %0, %0, -1\n bne 1b" : "+r"(iterations) : : "cc", "xer");
#elif defined(__mips__)
    __asm__ volatile(
        ".set push\n .set noreorder\n 1: daddiu %0, %0, -1\n bnez %0, 1b\n nop\n .set pop"
        : "+r"(iterations));
#else
    while (--iterations)
        __asm__ volatile("" : "+r"(iterations));
#endif
}

static uint64_t get_thread_cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void burn_cpu_ms(unsigned ms)
{
    for (uint64_t end = get_thread_cpu_ns() + ms * 1000000ULL; get_thread_cpu_ns() < end;)
        run_loop(20000);
}

static long count_voluntary_switches(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

void sleep_repeatedly(int count)
{
    /* On a slow machine, a short sleep may expire before the thread is switched out. */
    for (long end = count_voluntary_switches() + count; count_voluntary_switches() < end;)
        usleep(1000);
}
