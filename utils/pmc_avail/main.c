/* pmc_avail: lists the events and metrics that can be counted on this machine. */
#include "pmc_avail/avail.h"
#include "pmc_avail/roofline.h"

#include <getopt.h>

static const char help[] =
    "Usage: pmc_avail [OPTION]... [WORD]...\n"
    "List what this user can count on this machine, verified by opening each event.\n"
    "With words, list only the entries whose name or description contains all of them.\n"
    "\n"
    "  -a, --all             also list unavailable entries, with the reasons\n"
    "  -n, --native          list native events instead of portable events\n"
    "  -t, --tracepoints     tracepoints; one is opened only if a WORD is its name\n"
    "  -m, --metrics         metrics and their groups\n"
    "  -e, --event=NAME      the details of one event\n"
    "  -f, --fit=LIST        whether these events can be counted together\n"
    "      --check           validate events on loops with known counts\n"
    "      --import=PATH     import perf's vendor events and metrics from a Linux source\n"
    "                        tree, its tarball or its tools/perf/pmu-events directory\n"
    "      --roofline        measure the peak FLOP rates and the cache and memory\n"
    "                        bandwidths, and save them for pmc_report --roofline\n"
    "  -s, --scope=SCOPE     open events on SCOPE, such as system, instead of a thread\n"
    "  -c, --component=NAME  use only this component, such as perf_event or kmod\n"
    "      --json            print JSON\n"
    "  -h, --help            print this help\n"
    "      --version         print the version\n"
    "\n"
    "Examples:\n"
    "  pmc_avail cache\n"
    "  pmc_avail --event PAPI_TOT_INS\n"
    "  pmc_avail --fit cycles,instructions,flops\n";

enum { OPTION_CHECK = 256, OPTION_IMPORT, OPTION_ROOFLINE, OPTION_JSON };

struct command {
    struct request request;
    int view; /* the option that selected the view; 0 for the list of events */
    const char *argument;
};

static void apply_option(struct command *command, int option)
{
    struct request *request = &command->request;

    switch (option) {
    case 'a':
        request->all = true;
        break;
    case 'n':
        request->kinds |= PMC_EVENTS_NATIVE;
        break;
    case 't':
        request->kinds |= PMC_EVENTS_TRACEPOINTS;
        break;
    case 'm':
    case 'e':
    case 'f':
    case OPTION_CHECK:
    case OPTION_IMPORT:
    case OPTION_ROOFLINE:
        if (command->view)
            tool_fail_usage(
                "give only one of --event, --fit, --metrics, --check, --import and --roofline");
        command->view = option;
        command->argument = optarg;
        break;
    case 's':
        request->set.scope = optarg;
        break;
    case 'c':
        request->set.component = optarg;
        break;
    case OPTION_JSON:
        request->json = true;
        break;
    default:
        tool_handle_common_option(option, help);
    }
}

static void parse_arguments(struct command *command, int argc, char **argv)
{
    static const struct option options[] = {
        {"all", no_argument, nullptr, 'a'},
        {"native", no_argument, nullptr, 'n'},
        {"tracepoints", no_argument, nullptr, 't'},
        {"metrics", no_argument, nullptr, 'm'},
        {"event", required_argument, nullptr, 'e'},
        {"fit", required_argument, nullptr, 'f'},
        {"check", no_argument, nullptr, OPTION_CHECK},
        {"import", required_argument, nullptr, OPTION_IMPORT},
        {"roofline", no_argument, nullptr, OPTION_ROOFLINE},
        {"scope", required_argument, nullptr, 's'},
        {"component", required_argument, nullptr, 'c'},
        {"json", no_argument, nullptr, OPTION_JSON},
        {"help", no_argument, nullptr, 'h'},
        {"version", no_argument, nullptr, 'V'},
        {nullptr, 0, nullptr, 0},
    };
    struct request *request = &command->request;
    int option;

    while ((option = getopt_long(argc, argv, "antme:f:s:c:h", options, nullptr)) != -1)
        apply_option(command, option);
    request->search_terms = argv + optind;
    if (*request->search_terms && command->view && command->view != 'm')
        tool_fail_usage("unexpected argument \"%s\"; separate events with commas",
                        *request->search_terms);
    if (command->view >= OPTION_CHECK && (request->set.scope || request->set.component))
        tool_fail_usage(
            "--check, --import and --roofline cannot be combined with --scope or --component");
    if (!request->kinds)
        request->kinds = PMC_EVENTS_PORTABLE;
}

static int run_view(const struct command *command)
{
    switch (command->view) {
    case 'm':
        return show_metrics(&command->request);
    case 'e':
        return show_event(&command->request, command->argument);
    case 'f':
        return show_fit(&command->request, command->argument);
    case OPTION_CHECK:
        return run_checks(command->request.json);
    case OPTION_IMPORT:
        return import_tables(command->argument, command->request.json);
    case OPTION_ROOFLINE:
        return print_roofline(command->request.json);
    default:
        return show_events(&command->request);
    }
}

int main(int argc, char **argv)
{
    struct command command = {.request.set.size = sizeof command.request.set};
    pmc_set *set;

    parse_arguments(&command, argc, argv);
    /* hwloc's plug-ins only discover GPUs and PCI devices, and loading them would dominate the run
     * time. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);

    /* Report an invalid definitions file, scope or component once, and not as the reason for every
     * event. The file may name vendor events that only the import provides. */
    if (getenv("PMC_DEFINITIONS") && command.view != OPTION_IMPORT)
        tool_check(pmc_definitions_load(nullptr));
    tool_check(pmc_set_create(&set, &command.request.set));
    pmc_set_destroy(set);

    int status = run_view(&command);
    tool_flush(stdout, "standard output");
    return status;
}
