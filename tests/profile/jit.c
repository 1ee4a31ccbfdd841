/* Causes 700 and 300 page faults in two copies of a function, and then writes a perf map, whose
 * path it prints. The argument selects a variant:
 *
 *   plain    nothing more
 *   fork     a child causes 100 and 200 more, and its map names only the second copy
 *   reuse    the map names the second copy twice
 *   stale    the map has an old timestamp
 *   linger   the process waits before it exits, so that the profiler finds it in /proc */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

typedef void touch_function(volatile char *memory, size_t size, size_t stride);

extern const char template_start[] __asm__("__start_template");
extern const char template_end[] __asm__("__stop_template");

[[gnu::section("template"), gnu::used]] static void touch_memory(volatile char *memory, size_t size,
                                                                 size_t stride)
{
    for (size_t offset = 0; offset < size; offset += stride)
        memory[offset] = 1;
}

static void *map_memory(size_t size)
{
    return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static touch_function *generate_function(void)
{
    size_t size = (size_t)(template_end - template_start);
    char *code = memcpy(map_memory(size), template_start, size);

    __builtin___clear_cache(code, code + size);
    mprotect(code, size, PROT_READ | PROT_EXEC);
    return (touch_function *)code;
}

static void cause_faults(touch_function *touch, size_t page_count)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = page_count * page_size;
    void *memory = map_memory(size);

    madvise(memory, size, MADV_NOHUGEPAGE);
    touch(memory, size, page_size);
}

static char map_path[64];

static void append_entry(touch_function *function, const char *name)
{
    if (!*map_path) {
        snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());
        unlink(map_path);
        puts(map_path);
    }
    FILE *map = fopen(map_path, "a");
    if (!map)
        abort();
    fprintf(map, "malformed line\n%p %tx %s\n", (void *)function, template_end - template_start,
            name);
    fclose(map);
}

int main(int, char **argv)
{
    touch_function *first = generate_function(), *second = generate_function();

    cause_faults(first, 700);
    cause_faults(second, 300);
    if (strcmp(argv[1], "fork") == 0 && fork() == 0) {
        cause_faults(first, 100);
        cause_faults(second, 200);
        append_entry(second, "second in the child");
        return 0;
    }
    wait(nullptr);
    append_entry(first, "first function");
    append_entry(second, "second");
    if (strcmp(argv[1], "reuse") == 0)
        append_entry(second, "replacement");
    if (strcmp(argv[1], "stale") == 0)
        utime(map_path, &(struct utimbuf){1, 1});
    if (strcmp(argv[1], "linger") == 0)
        sleep(2);
    return 0;
}
