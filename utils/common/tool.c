#include "common/tool.h"

#include "common/text.h"

#include <errno.h>
#include <pmcapi.h>
#include <stdarg.h>
#include <string.h>

void tool_warn(const char *format, ...)
{
    va_list arguments;
    char *message;

    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    char *printable = escape_control_characters(tool_check_alloc(length < 0 ? nullptr : message));
    warnx("%s", printable);
    free(printable);
    free(message);
}

void tool_suggest_help(void)
{
    fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
    exit(EXIT_USAGE);
}

void tool_handle_common_option(int option, const char *help)
{
    if (option == 'h')
        fputs(help, stdout);
    else if (option == 'V')
        printf("%s (pmcapi) %s\n", program_invocation_short_name, pmc_version());
    else
        tool_suggest_help();
    tool_flush(stdout, "standard output");
    exit(EXIT_SUCCESS);
}

void tool_check(int result)
{
    if (result < 0)
        tool_fail("%s", pmc_last_error());
}

void *tool_check_alloc(void *memory)
{
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

char *tool_format(const char *format, ...)
{
    va_list arguments;
    char *string;

    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return tool_check_alloc(length < 0 ? nullptr : string);
}

void tool_append_format(char **string, const char *format, ...)
{
    va_list arguments;
    char *suffix;
    size_t offset = *string ? strlen(*string) : 0;

    va_start(arguments, format);
    int length = vasprintf(&suffix, format, arguments);
    va_end(arguments);
    *string =
        tool_check_alloc(length < 0 ? nullptr : realloc(*string, offset + (size_t)length + 1));
    memcpy(*string + offset, suffix, (size_t)length + 1);
    free(suffix);
}

void tool_flush(FILE *out, const char *name)
{
    if (fflush(out) != 0)
        tool_fail("cannot write %s: %s", name, strerror(errno));
    if (ferror(out))
        tool_fail("cannot write all of %s", name);
}
