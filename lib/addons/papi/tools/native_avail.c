/* papi_native_avail: lists the native events of each component. */
#include "addons/papi/tools/header.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: papi_native_avail [OPTION]...\n"
    "Lists the native events in PAPI's format. pmc_avail --native shows more.\n\n"
    "  -c, --check  append <NA> to each event that cannot be counted\n"
    "  -e NAME      describe one event\n"
    "  -i STRING    only the events whose name contains STRING\n"
    "  -x STRING    only the events whose name does not contain STRING\n"
    "  --noqual     omit the unit masks\n";

static const struct option long_options[] = {
    {"check", .val = 'c'}, {"noqual", .val = 'q'}, {"help", .val = 'h'}, {}};

enum { NAME_INDENT = 1, MASK_INDENT = 5, DESCRIPTION_INDENT = 12 };

struct listing {
    bool checks_events, omits_masks;
    const char *included, *excluded;
    int event_count;
};

/* `string` is not truncated, so a long line exceeds LINE_WIDTH. */
static void print_row(int indent, const char *string, const char *suffix)
{
    int padding = LINE_WIDTH - 2 - indent - (int)strlen(string);

    printf("|%*s%s%*s|\n", indent, "", string, padding > 0 ? padding : 0, suffix);
}

static void print_entry(const struct listing *listing, const PAPI_event_info_t *info, int indent,
                        size_t name_offset)
{
    bool is_unavailable =
        listing->checks_events && PAPI_query_event((int)info->event_code) != PAPI_OK;

    print_row(indent, info->symbol + name_offset, is_unavailable ? "<NA>" : "");
    print_row(DESCRIPTION_INDENT, info->long_descr, "");
}

static void print_event(struct listing *listing, PAPI_event_info_t *info)
{
    size_t name_length = strlen(info->symbol);
    int code = (int)info->event_code;

    listing->event_count++;
    print_entry(listing, info, NAME_INDENT, 0);
    if (*info->units)
        printf("|%*sUnits: %-*s|\n", MASK_INDENT, "",
               LINE_WIDTH - MASK_INDENT - (int)sizeof "|Units: ", info->units);
    while (!listing->omits_masks && PAPI_enum_event(&code, PAPI_NTV_ENUM_UMASKS) == PAPI_OK &&
           PAPI_get_event_info(code, info) == PAPI_OK)
        print_entry(listing, info, MASK_INDENT, strnlen(info->symbol, name_length));
    print_rule('-');
}

static void print_component(struct listing *listing, int component)
{
    const PAPI_component_info_t *component_info = PAPI_get_component_info(component);
    int code = PAPI_NATIVE_MASK;
    PAPI_event_info_t info;

    if (!component_info || PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, component) != PAPI_OK)
        return;
    print_rule('=');
    printf(" Native Events in Component: %s\n", component_info->name);
    print_rule('=');
    do {
        exit_on_error(PAPI_get_event_info(code, &info), "PAPI_get_event_info");
        if (strstr(info.symbol, listing->included) &&
            !(listing->excluded && strstr(info.symbol, listing->excluded)))
            print_event(listing, &info);
    } while (PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, component) == PAPI_OK);
}

int main(int argc, char **argv)
{
    struct listing listing = {.included = ""};
    const char *name = nullptr;

    for (int option; (option = getopt_long(argc, argv, "ce:i:x:h", long_options, nullptr)) != -1;) {
        if (option == 'h' || option == '?') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? finish_output() : EXIT_FAILURE;
        }
        listing.checks_events |= option == 'c';
        listing.omits_masks |= option == 'q';
        listing.included = option == 'i' ? optarg : listing.included;
        listing.excluded = option == 'x' ? optarg : listing.excluded;
        name = option == 'e' ? optarg : name;
    }
    print_header("Available native events and hardware information.");
    if (name) {
        PAPI_event_info_t info;

        get_named_event_info(name, &info);
        printf("Event name:     %s\nDescription:    %s\n", info.symbol, info.long_descr);
        return finish_output();
    }
    for (int component = 0; component < PAPI_num_components(); component++)
        print_component(&listing, component);
    printf("\nTotal events reported: %d\n", listing.event_count);
    return finish_output();
}
