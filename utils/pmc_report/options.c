#include "options.h"

#include "util/compiler.h"

#include <getopt.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

constexpr size_t DEFAULT_WIDTH = 120;

static const char help[] =
    "Usage: pmc_report [OPTION]... FILE|DIRECTORY...\n"
    "       pmc_report --compare OLD [--threshold [EVENT=]PERCENT]... [OPTION]... NEW...\n"
    "Merge and show the reports of pmc_run, and of programs that use pmc_region_begin and _end.\n"
    "\n"
    "      --top N            show only the N largest regions, and those around them\n"
    "      --sort COLUMN      sort by a column, event or metric, such as self or imbalance\n"
    "      --flat             add up the regions of each name, and sort by their own time\n"
    "      --by rank|thread|host\n"
    "                         add a line for each rank, thread or host of a region\n"
    "      --exclusive        exclude nested regions from the counts\n"
    "  -d, --depth N          show regions down to this depth\n"
    "      --full-names       do not shorten names or wrap lines\n"
    "      --step REGION      in a trace, begin a time step at each call of REGION\n"
    "  -M, --metrics LIST     add these metrics and groups, from the events in the report\n"
    "      --definitions FILE load FILE; without --metrics, add the metrics that it defines\n"
    "      --roofline[=FILE]  place each region under the roofs of pmc_avail --roofline\n"
    "      --run ID|latest|all\n"
    "                         of files from several runs, show one, or add them up\n"
    "\n"
    "      --csv              a table with unrounded numbers\n"
    "      --json             the merged report, which pmc_report can read again\n"
    "      --html             one page, with charts, a searchable tree and a heat map\n"
    "      --trace            the timeline of PMC_TRACE, which Perfetto opens\n"
    "  -o, --output FILE      write to FILE instead of standard output\n"
    "\n"
    "      --scaling          show runs with different numbers of ranks or threads side by side\n"
    "  -c, --compare OLD      compare with earlier runs: a file or a directory; may be repeated\n"
    "      --old-run ID|latest|all\n"
    "                         the same as --run, for the files of --compare\n"
    "  -t, --threshold [EVENT=]PERCENT\n"
    "                         exit with 3 if a region's time, or its EVENT, grew by more than "
    "PERCENT\n"
    "  -h, --help             print this help and exit\n"
    "  -V, --version          print the version and exit\n";

enum long_option {
    OPTION_BY = 256,
    OPTION_RUN,
    OPTION_OLD_RUN,
    OPTION_EXCLUSIVE,
    OPTION_TOP,
    OPTION_SORT,
    OPTION_FLAT,
    OPTION_FULL_NAMES,
    OPTION_STEP,
    OPTION_DEFINITIONS,
    OPTION_ROOFLINE,
    OPTION_SCALING,
    OPTION_CSV, /* these four are in the order of enum format */
    OPTION_JSON,
    OPTION_HTML,
    OPTION_TRACE,
};

static const struct option long_options[] = {
    {"by", required_argument, nullptr, OPTION_BY},
    {"run", required_argument, nullptr, OPTION_RUN},
    {"old-run", required_argument, nullptr, OPTION_OLD_RUN},
    {"exclusive", no_argument, nullptr, OPTION_EXCLUSIVE},
    {"top", required_argument, nullptr, OPTION_TOP},
    {"sort", required_argument, nullptr, OPTION_SORT},
    {"flat", no_argument, nullptr, OPTION_FLAT},
    {"full-names", no_argument, nullptr, OPTION_FULL_NAMES},
    {"step", required_argument, nullptr, OPTION_STEP},
    {"metrics", required_argument, nullptr, 'M'},
    {"definitions", required_argument, nullptr, OPTION_DEFINITIONS},
    {"roofline", optional_argument, nullptr, OPTION_ROOFLINE},
    {"scaling", no_argument, nullptr, OPTION_SCALING},
    {"depth", required_argument, nullptr, 'd'},
    {"csv", no_argument, nullptr, OPTION_CSV},
    {"json", no_argument, nullptr, OPTION_JSON},
    {"html", no_argument, nullptr, OPTION_HTML},
    {"trace", no_argument, nullptr, OPTION_TRACE},
    {"output", required_argument, nullptr, 'o'},
    {"compare", required_argument, nullptr, 'c'},
    {"threshold", required_argument, nullptr, 't'},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {},
};

static void set_format(struct view *view, enum format format)
{
    if (view->format != FORMAT_TEXT && view->format != format)
        tool_fail_usage("choose one of --csv, --json, --html and --trace");
    view->format = format;
}

static enum breakdown parse_breakdown(const char *argument)
{
    static const char *const names[] = {
        [BREAKDOWN_RANK] = "rank", [BREAKDOWN_THREAD] = "thread", [BREAKDOWN_HOST] = "host"};

    for (enum breakdown breakdown = BREAKDOWN_RANK; breakdown < ARRAY_SIZE(names); breakdown++)
        if (strcasecmp(argument, names[breakdown]) == 0)
            return breakdown;
    tool_fail_usage("--by takes rank, thread or host, not \"%s\"", argument);
}

static uint32_t parse_positive(const char *option, const char *argument)
{
    char *end;
    long long number = strtoll(argument, &end, 10);

    if (*end || number < 1 || number > INT32_MAX)
        tool_fail_usage("%s takes a positive integer, not \"%s\"", option, argument);
    return (uint32_t)number;
}

static struct threshold parse_threshold(char *argument)
{
    char *equals = strrchr(argument, '='), *number = equals ? equals + 1 : argument, *end;
    double percent = strtod(number, &end);

    if (end == number || end[*end == '%'] || !isfinite(percent) || percent < 0 ||
        equals == argument)
        tool_fail_usage("--threshold takes a percentage, as in 5 or instructions=1, not \"%s\"",
                        argument);
    if (equals)
        *equals = '\0';
    return (struct threshold){equals ? argument : "time", percent};
}

/* Returns false if `option` is not one of the view's. */
static bool set_view_option(struct view *view, int option)
{
    if (option == OPTION_BY)
        view->breakdown = parse_breakdown(optarg);
    else if (option == OPTION_EXCLUSIVE)
        view->exclusive = true;
    else if (option == OPTION_TOP)
        view->top_count = parse_positive("--top", optarg);
    else if (option == OPTION_SORT)
        view->sort_column = optarg;
    else if (option == OPTION_FLAT)
        view->is_flat = true;
    else if (option == OPTION_FULL_NAMES)
        view->has_full_names = true;
    else if (option == 'd')
        view->max_depth = parse_positive("--depth", optarg);
    else if (option >= OPTION_CSV && option <= OPTION_TRACE)
        set_format(view, (enum format)(FORMAT_CSV + option - OPTION_CSV));
    else
        return false;
    return true;
}

static void set_option(struct options *options, int option)
{
    switch (option) {
    case OPTION_RUN:
        options->new.selection = optarg;
        break;
    case OPTION_OLD_RUN:
        options->old.selection = optarg;
        break;
    case OPTION_STEP:
        options->step_region = optarg;
        break;
    case 'M':
        tool_append_format(&options->metrics, "%s,", optarg);
        break;
    case OPTION_DEFINITIONS:
        options->definitions = optarg;
        break;
    case OPTION_ROOFLINE:
        options->has_roofline = true;
        options->roofline_path = optarg;
        break;
    case OPTION_SCALING:
        options->is_scaling = true;
        break;
    case 'o':
        options->output = optarg;
        break;
    case 'c':
        TOOL_APPEND(options->old.paths, options->old.path_count, optarg);
        break;
    case 't':
        TOOL_APPEND(options->thresholds, options->threshold_count, parse_threshold(optarg));
        break;
    default:
        tool_handle_common_option(option, help);
    }
}

static void reject_if(bool is_invalid, const char *message)
{
    if (is_invalid)
        tool_fail_usage("%s", message);
}

static void check_options(const struct options *options)
{
    const struct view *view = &options->view;
    bool is_comparison = options->old.path_count > 0;
    bool selects_regions = view->top_count || view->sort_column || view->is_flat;
    bool needs_overview = options->has_roofline || options->step_region;
    bool needs_one_run = selects_regions || needs_overview || view->breakdown != BREAKDOWN_NONE ||
                         options->metrics || options->definitions || view->format == FORMAT_HTML ||
                         view->format == FORMAT_TRACE;

    reject_if(!options->new.path_count, is_comparison
                                            ? "--compare: the files of the new run are missing"
                                            : "no report file was given");
    reject_if(options->old.selection && !is_comparison, "--old-run needs --compare");
    reject_if(options->threshold_count && !is_comparison, "--threshold needs --compare");
    reject_if(is_comparison && needs_one_run,
              "--compare takes only --threshold, --run, --old-run, --depth, --exclusive, "
              "--full-names, --csv, --json and --output");
    reject_if(options->is_scaling && (needs_one_run || is_comparison || options->new.selection ||
                                      view->format == FORMAT_JSON),
              "--scaling takes only --depth, --exclusive, --full-names, --csv and --output");
    reject_if(needs_overview && view->format != FORMAT_TEXT && view->format != FORMAT_HTML,
              "--roofline and --step apply only to text and --html");
    reject_if(selects_regions && (view->format == FORMAT_JSON || view->format == FORMAT_TRACE),
              "--top, --sort and --flat do not apply to --json and --trace");
}

void parse_options(struct options *options, int argc, char **argv)
{
    struct winsize window = {};

    *options = (struct options){
        .view = {.max_depth = UINT32_MAX, .width = DEFAULT_WIDTH, .out = stdout},
        .old.option = "--old-run",
        .new.option = "--run",
    };
    for (int option;
         (option = getopt_long(argc, argv, "d:o:c:t:M:hV", long_options, nullptr)) != -1;)
        if (!set_view_option(&options->view, option))
            set_option(options, option);
    options->new.paths = argv + optind;
    options->new.path_count = (size_t)(argc - optind);
    check_options(options);
    if (!options->output && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 &&
        window.ws_col > DEFAULT_WIDTH)
        options->view.width = window.ws_col;
}
