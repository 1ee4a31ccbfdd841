#include "options.h"

#include "common/tool.h"
#include "launch/launch.h"

#include <getopt.h>
#include <string.h>

enum {
    OPTION_SCOPE = 256,
    OPTION_BY,
    OPTION_COMPONENT,
    OPTION_JSON,
    OPTION_CSV,
    OPTION_SIMULATE,
    OPTION_TOPDOWN,
    OPTION_TOPDOWN_LEVEL,
    OPTION_PER_LEVEL /* plus an enum pmc_level */
};
constexpr long MAX_TOPDOWN_LEVEL = 6;
constexpr long MAX_RUNS = 1'000'000;
constexpr long MAX_INTERVAL_MS = 86'400'000;

static const char whitespace[] = " \t\r\n";

static const char help[] =
    "Usage: pmc_stat [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "  or:  pmc_stat [OPTION]... --scope SCOPE\n"
    "Count events while a command runs, or on a scope until Ctrl-C.\n"
    "\n"
    "  -e, --events LIST   events to count; pmc_avail lists them\n"
    "  -g, --group LIST    metrics or groups of them, such as ipc, cache or power\n"
    "      --scope SCOPE   what to count instead of the command: pid:N, tid:N, cpu:N,\n"
    "                      core:N, l3:N, numa:N, socket:N, ranges and lists,\n"
    "                      cgroup:PATH or system\n"
    "      --by LEVEL      break down by thread, cpu, core, l3, numa, socket or core-type\n"
    "  -I, --interval MS   also print the counts of every MS milliseconds\n"
    "  -r, --repeat N      run the command N times, and print mean and standard deviation\n"
    "      --simulate      run the command on a simulated CPU (needs Valgrind)\n"
    "      --component C   count through perf_event, kmod or os only\n"
    "      --json, --csv   print in this format instead of a table\n"
    "  -o, --output FILE   print to FILE instead of standard error; - is standard output\n"
    "  -h, --help          print this help\n"
    "  -V, --version       print the version\n"
    "\n"
    "As in perf stat:\n"
    "  -a, --all-cpus      count the whole machine\n"
    "  -C, --cpu LIST      count these CPUs\n"
    "  -p, --pid LIST      count these processes\n"
    "  -t, --tid LIST      count these threads\n"
    "  -G, --cgroup PATH   count this cgroup, on all CPUs or on those of -C\n"
    "  -A, --no-aggr       --by cpu; also --per-thread, --per-core, --per-node, --per-socket\n"
    "  -M, --metrics LIST  the same as -g\n"
    "      --topdown       top-down analysis; --td-level N shows N levels\n"
    "  -d, --detailed      add cache events; repeat it for TLB and prefetch events\n"
    "  -D, --delay MS      start counting after MS milliseconds\n"
    "  -x, --field-separator SEP, -j, --json-output\n"
    "                      print in perf's CSV or JSON format\n"
    "\n"
    "Examples:\n"
    "  pmc_stat ./solver input               the default events that this machine can count\n"
    "  pmc_stat -r 10 -g cache ./solver      cache misses, over ten runs\n"
    "  pmc_stat --by core ./solver           on which cores it ran; needs no privilege\n"
    "  pmc_stat -I 1000 --by socket          a live monitor of the machine\n";

static unsigned parse_count(const char *argument, const char *option, long max_count)
{
    char *end;
    long count = strtol(argument, &end, 10);

    if (end == argument || end[strspn(end, whitespace)] || count < 1 || count > max_count)
        tool_fail_usage("%s takes an integer from 1 to %ld, not \"%s\"", option, max_count,
                        argument);
    return (unsigned)count;
}

/* Ignores case and surrounding whitespace. */
static bool matches_keyword(const char *argument, const char *keyword)
{
    argument += strspn(argument, whitespace);
    if (strncasecmp(argument, keyword, strlen(keyword)) != 0)
        return false;
    argument += strlen(keyword);
    return !argument[strspn(argument, whitespace)];
}

static enum pmc_level parse_level(const char *argument)
{
    for (enum pmc_level level = 0; pmc_level_name(level); level++)
        if (matches_keyword(argument, pmc_level_name(level)))
            return level;
    if (matches_keyword(argument, "package"))
        return PMC_LEVEL_SOCKET;
    tool_fail_usage("--by takes thread, cpu, core, l3, numa, socket or core-type, not \"%s\"",
                    argument);
}

/* The options from which options->scope and options->groups are completed. */
struct selectors {
    const char *scope, *cpus, *processes, *threads;
    bool all_cpus;
    unsigned topdown_level; /* 0 if not requested */
};

static void append_to_list(char **list, const char *items)
{
    tool_append_format(list, *list ? ",%s" : "%s", items);
}

static void store_once(const char **value, int option)
{
    if (*value)
        tool_fail_usage("-%c is given more than once; it takes a comma-separated list", option);
    *value = optarg;
}

/* perf takes one name for all events, or one for each event. */
static void set_cgroup(struct options *options, const char *names)
{
    for (const char *name = names;; name++) {
        int length = (int)strcspn(name, ",");

        if (!options->cgroup)
            options->cgroup = tool_format("%.*s", length, name);
        if (strncmp(options->cgroup, name, (size_t)length) != 0 || options->cgroup[length])
            tool_fail_usage("-G %s: all events count one cgroup; run pmc_stat for each", names);
        if (!*(name += length))
            return;
    }
}

static void set_breakdown(struct options *options, enum pmc_level level)
{
    if (options->has_breakdown)
        tool_fail_usage("--by, or an option that stands for it, is given more than once");
    options->has_breakdown = true;
    options->level = level;
}

static void set_format(struct options *options, enum format format)
{
    if (options->format != FORMAT_TABLE && options->format != format)
        tool_fail_usage("choose one of --json, --csv, -j and -x");
    options->format = format;
}

/* Returns false if `option` does not set a selector. */
static bool apply_selector(struct selectors *selectors, int option)
{
    switch (option) {
    case OPTION_SCOPE:
        store_scope_option(&selectors->scope, optarg);
        return true;
    case 'a':
        selectors->all_cpus = true;
        return true;
    case 'C':
        store_once(&selectors->cpus, option);
        return true;
    case 'p':
        store_once(&selectors->processes, option);
        return true;
    case 't':
        store_once(&selectors->threads, option);
        return true;
    case OPTION_TOPDOWN:
        selectors->topdown_level = selectors->topdown_level ?: 1;
        return true;
    case OPTION_TOPDOWN_LEVEL:
        selectors->topdown_level = parse_count(optarg, "--td-level", MAX_TOPDOWN_LEVEL);
        return true;
    default:
        return false;
    }
}

static void apply_option(struct options *options, int option)
{
    switch (option) {
    case 'e':
        append_to_list(&options->events, optarg);
        break;
    case 'g':
    case 'M':
        append_to_list(&options->groups, optarg);
        break;
    case 'G':
        set_cgroup(options, optarg);
        break;
    case OPTION_BY:
        set_breakdown(options, parse_level(optarg));
        break;
    case 'A':
        set_breakdown(options, PMC_LEVEL_CPU);
        break;
    case 'd':
        options->detail_level++;
        break;
    case 'D':
        options->delay_ns = matches_keyword(optarg, "0")
                                ? 0
                                : (uint64_t)parse_count(optarg, "-D", MAX_INTERVAL_MS) * 1'000'000;
        break;
    case 'I':
        options->interval_ns = (uint64_t)parse_count(optarg, "-I", MAX_INTERVAL_MS) * 1'000'000;
        break;
    case 'r':
        options->run_count = parse_count(optarg, "-r", MAX_RUNS);
        break;
    case OPTION_SIMULATE:
        options->simulate = true;
        break;
    case OPTION_COMPONENT:
        options->component = optarg;
        break;
    case OPTION_JSON:
        set_format(options, FORMAT_JSON);
        break;
    case OPTION_CSV:
        set_format(options, FORMAT_CSV);
        break;
    case 'j':
        set_format(options, FORMAT_PERF_JSON);
        break;
    case 'x':
        set_format(options, FORMAT_PERF_CSV);
        options->separator = strcmp(optarg, "\\t") == 0 ? "\t" : optarg;
        break;
    case 'o':
        options->output = optarg;
        break;
    default:
        if (option < OPTION_PER_LEVEL)
            tool_handle_common_option(option, help);
        set_breakdown(options, (enum pmc_level)(option - OPTION_PER_LEVEL));
    }
}

/* As in perf, a thread is counted with those that it starts. */
static char *format_thread_scope(const char *ids)
{
    char *scope = tool_format("tid:");

    for (; *ids; ids++)
        tool_append_format(&scope, *ids == ',' ? "+%c" : "%c", *ids);
    tool_append_format(&scope, "+");
    return scope;
}

/* Returns nullptr if no option selects a scope. */
static char *format_scope(const struct selectors *selectors, const char *cgroup)
{
    bool has_cpus = selectors->all_cpus || selectors->cpus || (cgroup && !selectors->scope);
    char *scope = nullptr;

    if (has_cpus + !!selectors->scope + !!selectors->processes + !!selectors->threads > 1)
        tool_fail_usage("choose one of --scope, -p, -t, and the options for CPUs (-a, -C and -G)");
    if (selectors->threads)
        return format_thread_scope(selectors->threads);
    if (selectors->processes)
        return tool_format("pid:%s", selectors->processes);
    if (selectors->cpus)
        scope = tool_format("cpu:%s", selectors->cpus);
    else if (selectors->scope || (selectors->all_cpus && !cgroup))
        scope = tool_format("%s", selectors->scope ?: "system");
    if (cgroup)
        tool_append_format(&scope, "%scgroup:%s", scope ? "," : "", cgroup);
    return scope;
}

static void resolve_scope(struct options *options, const struct selectors *selectors)
{
    options->scope = format_scope(selectors, options->cgroup);
    if (!options->scope && !options->command) {
        if (!options->has_breakdown && !options->interval_ns)
            tool_fail_usage("a command, or a scope such as --scope system, is required");
        options->scope = tool_format("system");
    }
    options->target = get_target_kind(options->scope, options->command);
    if (options->target == TARGET_COMMAND) {
        free(options->scope);
        options->scope = tool_format(COMMAND_SCOPE);
    }
}

static void check_combination(const struct options *options)
{
    if (!options->command && (options->run_count > 1 || options->simulate))
        tool_fail_usage("%s needs a command", options->simulate ? "--simulate" : "-r");
    if (options->run_count > 1 && options->interval_ns)
        tool_fail_usage("-r cannot be combined with -I");
    if (options->simulate &&
        (options->target != TARGET_COMMAND || options->has_breakdown || options->interval_ns ||
         options->component || options->delay_ns || options->detail_level))
        tool_fail_usage("--simulate gives the totals of a command, so it takes no --scope, --by, "
                        "-I, -d, -D or --component");
    if (options->simulate && options->format >= FORMAT_PERF_JSON)
        tool_fail_usage(
            "the formats of -x and -j cannot mark a count as simulated; use --csv or --json");
}

struct options options_parse(int argc, char **argv)
{
    static const struct option long_options[] = {
        {"events", required_argument, nullptr, 'e'},
        {"group", required_argument, nullptr, 'g'},
        {"scope", required_argument, nullptr, OPTION_SCOPE},
        {"by", required_argument, nullptr, OPTION_BY},
        {"interval", required_argument, nullptr, 'I'},
        {"repeat", required_argument, nullptr, 'r'},
        {"simulate", no_argument, nullptr, OPTION_SIMULATE},
        {"component", required_argument, nullptr, OPTION_COMPONENT},
        {"json", no_argument, nullptr, OPTION_JSON},
        {"csv", no_argument, nullptr, OPTION_CSV},
        {"output", required_argument, nullptr, 'o'},
        {"all-cpus", no_argument, nullptr, 'a'},
        {"cpu", required_argument, nullptr, 'C'},
        {"pid", required_argument, nullptr, 'p'},
        {"tid", required_argument, nullptr, 't'},
        {"cgroup", required_argument, nullptr, 'G'},
        {"no-aggr", no_argument, nullptr, 'A'},
        {"per-thread", no_argument, nullptr, OPTION_PER_LEVEL + PMC_LEVEL_THREAD},
        {"per-core", no_argument, nullptr, OPTION_PER_LEVEL + PMC_LEVEL_CORE},
        {"per-node", no_argument, nullptr, OPTION_PER_LEVEL + PMC_LEVEL_NUMA},
        {"per-socket", no_argument, nullptr, OPTION_PER_LEVEL + PMC_LEVEL_SOCKET},
        {"metrics", required_argument, nullptr, 'M'},
        {"topdown", no_argument, nullptr, OPTION_TOPDOWN},
        {"td-level", required_argument, nullptr, OPTION_TOPDOWN_LEVEL},
        {"detailed", no_argument, nullptr, 'd'},
        {"delay", required_argument, nullptr, 'D'},
        {"interval-print", required_argument, nullptr, 'I'},
        {"field-separator", required_argument, nullptr, 'x'},
        {"json-output", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {"version", no_argument, nullptr, 'V'},
        {},
    };
    struct options options = {.run_count = 1};
    struct selectors selectors = {};

    for (int option; (option = getopt_long(argc, argv, "+e:g:I:r:o:aC:p:t:G:AM:dD:x:jhV",
                                           long_options, nullptr)) != -1;)
        if (!apply_selector(&selectors, option))
            apply_option(&options, option);
    if (selectors.topdown_level > 0)
        append_to_list(&options.groups, "topdown");
    if (selectors.topdown_level > 1)
        tool_append_format(&options.groups, "-l%u", selectors.topdown_level);
    options.command = optind < argc ? argv + optind : nullptr;
    if (options.command && looks_like_scope(*options.command) && !launch_exists(*options.command))
        tool_fail_usage("%s is not a command; to count that scope, write --scope %s",
                        *options.command, *options.command);
    resolve_scope(&options, &selectors);
    check_combination(&options);
    return options;
}

void options_free(struct options *options)
{
    free(options->events);
    free(options->groups);
    free(options->scope);
    free(options->cgroup);
}

bool options_include_idle_time(const struct options *options)
{
    return options->target == TARGET_CPUS && !strcasestr(options->scope, "cgroup");
}
