#undef _FORTIFY_SOURCE
#include "hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

volatile struct hooks hooks;

void skip_unless_hooks(void)
{
    if (SANITIZER_ENABLED)
        skip("the sanitizer hooks these calls itself");
}

#if !SANITIZER_ENABLED
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static bool allocation_fails(void)
{
    hooks.allocations++;
    if (hooks.allocations_left == 0 || --hooks.allocations_left > 0)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    hooks.live_blocks += block != nullptr;
    return block;
}

void *malloc(size_t size)
{
    return allocation_fails() ? nullptr : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return allocation_fails() ? nullptr : counted(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    return allocation_fails() ? nullptr : __libc_realloc(block, size ? size : 1);
}

void free(void *block)
{
    hooks.live_blocks -= block != nullptr;
    __libc_free(block);
}

static bool syscall_fails(void)
{
    if (hooks.syscalls_left == 0 || --hooks.syscalls_left > 0)
        return false;
    errno = hooks.error;
    return true;
}

#define REAL(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))

long syscall(long number, ...)
{
    struct perf_event_attr attr;
    va_list list;
    long a[6];

    va_start(list, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open && syscall_fails())
        return -1;
    if (number == SYS_perf_event_open && (hooks.fake_pages || hooks.cannot_filter) && a[0]) {
        attr = *(struct perf_event_attr *)a[0];
        if (hooks.cannot_filter && (attr.exclude_kernel || attr.exclude_hv)) {
            errno = EINVAL;
            return -1;
        }
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = hooks.cannot_filter ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY;
        a[0] = (long)&attr;
    }
    return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
    if (syscall_fails())
        return MAP_FAILED;
    if (hooks.fake_pages && fd >= 0)
        return hooks.fake_pages++;
    void *pages = REAL(mmap)(address, length, protection, flags, fd, offset);
    hooks.live_pages += pages != MAP_FAILED;
    return pages;
}

int munmap(void *address, size_t length)
{
    hooks.live_pages--;
    return hooks.fake_pages ? 0 : REAL(munmap)(address, length);
}

int open(const char *path, int flags, ...)
{
    return syscall_fails() ? -1 : REAL(open)(path, flags, 0600);
}

ssize_t read(int fd, void *buffer, size_t size)
{
    return syscall_fails() ? -1 : REAL(read)(fd, buffer, size);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list list;

    va_start(list, request);
    void *argument = va_arg(list, void *);
    va_end(list);
    return request != PERF_EVENT_IOC_DISABLE && request != PERF_EVENT_IOC_ID && syscall_fails()
               ? -1
               : REAL(ioctl)(fd, request, argument);
}
#endif
