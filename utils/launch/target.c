#include "target.h"

#include "common/tool.h"

#include <ctype.h>
#include <string.h>

bool looks_like_scope(const char *argument)
{
    const char *colon = strchr(argument, ':');

    if (!colon)
        return strcasecmp(argument, "system") == 0;
    return !strchr(argument, '/') && isdigit((unsigned char)colon[1]);
}

void store_scope_option(const char **scope, const char *argument)
{
    if (*scope)
        tool_fail_usage("give --scope once; it takes a list, such as core:0,core:4-7");
    *scope = argument;
}

static bool begins_with(const char *scope, const char *keyword)
{
    scope += strspn(scope, " \t\r\n");
    return strncasecmp(scope, keyword, strlen(keyword)) == 0 &&
           strchr(":, \t\r\n", scope[strlen(keyword)]);
}

enum target_kind get_target_kind(const char *scope, bool has_command)
{
    if (!scope)
        return TARGET_COMMAND;
    if (begins_with(scope, "thread"))
        tool_fail_usage("a command is measured with all its threads; for one thread that is "
                        "running, use --scope tid:N");
    /* On the command line, "process" means the command and not the tool. */
    if (begins_with(scope, "process") || begins_with(scope, COMMAND_SCOPE)) {
        if (!has_command || strpbrk(scope, ":,"))
            tool_fail_usage("--scope process stands alone and needs a command; for processes "
                            "that are running, use --scope pid:N");
        return TARGET_COMMAND;
    }
    if (begins_with(scope, "pid"))
        return TARGET_PROCESSES;
    return begins_with(scope, "tid") ? TARGET_THREADS : TARGET_CPUS;
}
