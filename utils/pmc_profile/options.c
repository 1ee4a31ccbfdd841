#include "options.h"

#include "common/tool.h"
#include "launch/target.h"
#include "map.h"
#include "util/compiler.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

constexpr size_t DEFAULT_TOP = 20;
enum { OPTION_SCOPE = 256, OPTION_BY, OPTION_FOLDED, OPTION_STACK, OPTION_JSON, OPTION_SIMULATE };

static const char help[] =
    "Usage: pmc_profile [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "   or: pmc_profile [OPTION]... SCOPE [COMMAND [ARGUMENT]...]\n"
    "Shows the functions or source lines in which a command and its children spend\n"
    "their events. A SCOPE is sampled until it exits, Ctrl-C, or the end of COMMAND.\n"
    "\n"
    "  -e, --event EVENT     what to sample (default: cycles; with no PMU, CPU time)\n"
    "  -F, --frequency HZ    samples per second (default: 1999; with stacks, 999)\n"
    "  -c, --period N        a sample every N events instead\n"
    "      --scope SCOPE     pid:N, tid:N, cpu:N, core:N, socket:N, system, ...\n"
    "  -a, --all-cpus        the same as --scope system\n"
    "  -C, --cpu LIST        the same as --scope cpu:LIST\n"
    "  -p, --pid LIST        the same as --scope pid:LIST\n"
    "  -t, --tid LIST        the same as --scope tid:LIST\n"
    "      --by LIST         what a row is: function (the default), line, module,\n"
    "                        thread or process, or a list such as thread,function\n"
    "  -g                    also show inclusive shares and the call tree\n"
    "  -n, --top N           rows to show; 0 is all (default: 20; with --json, all)\n"
    "      --folded FILE     also write call stacks, for flame-graph tools\n"
    "      --stack-size KIB  how much stack to unwind for them (default: 8; at most 63)\n"
    "      --json            write the report as JSON\n"
    "  -o, --output FILE     write the report to FILE (default: stderr; - is stdout)\n"
    "      --simulate        count under Valgrind's Cachegrind: no PMU needed, and the\n"
    "                        same on every run; -e takes a list, ranked by its first\n"
    "  -h, --help\n"
    "  -V, --version\n";

static const struct option long_options[] = {
    {"event", required_argument, nullptr, 'e'},
    {"frequency", required_argument, nullptr, 'F'},
    {"period", required_argument, nullptr, 'c'},
    {"scope", required_argument, nullptr, OPTION_SCOPE},
    {"all-cpus", no_argument, nullptr, 'a'},
    {"cpu", required_argument, nullptr, 'C'},
    {"pid", required_argument, nullptr, 'p'},
    {"tid", required_argument, nullptr, 't'},
    {"by", required_argument, nullptr, OPTION_BY},
    {"top", required_argument, nullptr, 'n'},
    {"folded", required_argument, nullptr, OPTION_FOLDED},
    {"stack-size", required_argument, nullptr, OPTION_STACK},
    {"json", no_argument, nullptr, OPTION_JSON},
    {"output", required_argument, nullptr, 'o'},
    {"simulate", no_argument, nullptr, OPTION_SIMULATE},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {},
};

static uint64_t parse_number(const char *option, const char *argument, unsigned minimum)
{
    char *end;

    errno = 0;
    uint64_t number = strtoull(argument, &end, 10);
    if (!isdigit((unsigned char)*argument) || *end || errno || number < minimum)
        tool_fail_usage("%s requires an integer of at least %u, not \"%s\"", option, minimum,
                        argument);
    return number;
}

static unsigned parse_split_key(const char *key, size_t length)
{
    static const struct {
        const char *name;
        unsigned split;
    } keys[] = {
        {"module", SPLIT_MODULE},
        {"function", SPLIT_MODULE | SPLIT_FUNCTION},
        {"line", SPLIT_MODULE | SPLIT_FUNCTION | SPLIT_LINE},
        {"process", SPLIT_PROCESS},
        {"thread", SPLIT_PROCESS | SPLIT_THREAD},
    };

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (strlen(keys[i].name) == length && strncasecmp(key, keys[i].name, length) == 0)
            return keys[i].split;
    tool_fail_usage("--by takes function, line, module, thread and process, not \"%.*s\"",
                    (int)length, key);
}

static unsigned parse_split(const char *list)
{
    for (unsigned split = 0;; list++) {
        size_t length = strcspn(list, ",");

        split |= parse_split_key(list, length);
        list += length;
        if (!*list)
            return split;
    }
}

static void store_scope_list(struct options *options, const char *keyword, const char *list)
{
    char *scope = tool_format("%s:%s", keyword, list);

    store_scope_option(&options->scope, intern_string(scope));
    free(scope);
}

static void parse_option(struct options *options, int option, const char *argument)
{
    switch (option) {
    case 'e':
        if (options->events)
            tool_fail_usage("give -e once");
        options->events = argument;
        break;
    case 'F':
        options->frequency = parse_number("-F", argument, 1);
        break;
    case 'c':
        options->period = parse_number("-c", argument, 1);
        break;
    case OPTION_SCOPE:
        store_scope_option(&options->scope, argument);
        break;
    case OPTION_BY:
        options->split |= parse_split(argument);
        break;
    case 'g':
        options->call_graph = true;
        break;
    case 'a':
        options->all_cpus = true;
        break;
    case 'C':
        store_scope_list(options, "cpu", argument);
        break;
    case 'p':
        store_scope_list(options, "pid", argument);
        break;
    case 't':
        store_scope_list(options, "tid", argument);
        break;
    case 'n':
        uint64_t top = parse_number("-n", argument, 0);
        options->top = top ? (size_t)MIN(top, SIZE_MAX) : SIZE_MAX;
        break;
    case OPTION_FOLDED:
        options->folded = argument;
        break;
    case OPTION_STACK:
        uint64_t kib = parse_number("--stack-size", argument, 1);
        options->stack_bytes = (size_t)MIN(kib, SIZE_MAX / 1024) * 1024; /* the library checks it */
        break;
    case OPTION_JSON:
        options->json = true;
        break;
    case 'o':
        options->output = argument;
        break;
    case OPTION_SIMULATE:
        options->simulate = true;
        break;
    default:
        tool_handle_common_option(option, help);
    }
}

static void validate_options(const struct options *options)
{
    if (!options->command && !options->scope)
        tool_fail_usage("specify a command, or a scope such as pid:1234");
    if (options->frequency && options->period)
        tool_fail_usage("give -F or -c, not both");
    if (options->folded && options->output && strcmp(options->folded, options->output) == 0 &&
        strcmp(options->output, "-") != 0 && strncmp(options->output, "/dev/", 5) != 0)
        tool_fail_usage("--folded and -o need different files");
    if (!options->simulate)
        return;
    if (options->scope)
        tool_fail_usage("--simulate runs a command, and takes no scope");
    if (options->frequency || options->period)
        tool_fail_usage("--simulate counts every instruction, so -F and -c do not apply");
    if (needs_stacks(options))
        tool_fail_usage("--simulate gives no call stacks, so -g and --folded do not apply");
    if (options->split & SPLIT_PROCESS || !(options->split & SPLIT_FUNCTION))
        tool_fail_usage("with --simulate, --by takes only function or line");
}

/* Returns whether "--" ended the options. */
static bool parse_options(struct options *options, int argc, char **argv)
{
    for (;;) {
        int previous_index = optind;
        int option = getopt_long(argc, argv, "+e:F:c:aC:p:t:gn:o:hV", long_options, nullptr);

        if (option == -1)
            return optind > previous_index;
        parse_option(options, option, optarg);
    }
}

struct options options_parse(int argc, char **argv)
{
    struct options options = {};
    bool has_separator = parse_options(&options, argc, argv);

    /* A program whose name looks like a scope must follow "--". */
    if (!has_separator && !options.scope && optind < argc && looks_like_scope(argv[optind])) {
        options.scope = argv[optind++];
        parse_options(&options, argc, argv);
    }
    /* As in perf, a narrower target overrides -a. */
    if (options.all_cpus && !options.scope)
        options.scope = "system";
    options.command = optind < argc ? argv + optind : nullptr;
    if (get_target_kind(options.scope, options.command) == TARGET_COMMAND)
        options.scope = nullptr;
    if (!options.split)
        options.split = parse_split("function");
    if (!options.top)
        options.top = options.json ? SIZE_MAX : DEFAULT_TOP;
    validate_options(&options);
    return options;
}
