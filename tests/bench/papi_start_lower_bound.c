/* Without an argument, an empty program. With one, it does the minimum work for a row of
 * papi_start.c. */
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool start_libpfm(void)
{
    void *library = dlopen("libpfm.so.4", RTLD_LAZY);
    int (*initialize)(void) = library ? dlsym(library, "pfm_initialize") : nullptr;

    return initialize && initialize() == 0;
}

static bool append_lines(void)
{
    static const char line[200];
    int fd = open("lines", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    bool written = true;

    for (int i = 0; written && i < 1000; i++)
        written = write(fd, line, sizeof line) == sizeof line;
    return written;
}

int main(int argc, char **argv)
{
    return argc > 1 && !(strcmp(argv[1], "libpfm") == 0 ? start_libpfm() : append_lines());
}
