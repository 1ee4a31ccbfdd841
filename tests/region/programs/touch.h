/* A workload with a known page-fault count, for the programs that the test scripts build. */
#include <sys/mman.h>
#include <unistd.h>

static inline void touch_pages(int page_count)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)page_count * page_size;
    char *memory =
        (char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page_size)
        ((volatile char *)memory)[offset] = 1;
    munmap(memory, size);
}
