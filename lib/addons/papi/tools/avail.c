/* papi_avail: lists the presets and the user-defined events. */
#include "addons/papi/tools/header.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: papi_avail [OPTION]...\n"
    "Lists the presets and user-defined events in PAPI's format. pmc_avail shows more.\n\n"
    "  -a, --avail, -c, --check  only the events that can be counted\n"
    "  -d, --detail              the definition of each event\n"
    "  -e NAME                   the definition of one event\n"
    "  --br --cache --cnd --fp --idl --ins --l1 --l2 --l3 --mem --msc --tlb\n"
    "                            only the presets of these categories\n";

/* The value of a category's option is this plus its PAPI_PRESET_BIT_ flag. */
constexpr int CATEGORY = 1 << 30;

static const struct option long_options[] = {
    {"avail", .val = 'a'},
    {"check", .val = 'a'},
    {"detail", .val = 'd'},
    {"help", .val = 'h'},
    {"br", .val = CATEGORY | PAPI_PRESET_BIT_BR},
    {"cache", .val = CATEGORY | PAPI_PRESET_BIT_CACH},
    {"cnd", .val = CATEGORY | PAPI_PRESET_BIT_CND},
    {"fp", .val = CATEGORY | PAPI_PRESET_BIT_FP},
    {"idl", .val = CATEGORY | PAPI_PRESET_BIT_IDL},
    {"ins", .val = CATEGORY | PAPI_PRESET_BIT_INS},
    {"l1", .val = CATEGORY | PAPI_PRESET_BIT_L1},
    {"l2", .val = CATEGORY | PAPI_PRESET_BIT_L2},
    {"l3", .val = CATEGORY | PAPI_PRESET_BIT_L3},
    {"mem", .val = CATEGORY | PAPI_PRESET_BIT_MEM},
    {"msc", .val = CATEGORY | PAPI_PRESET_BIT_MSC},
    {"tlb", .val = CATEGORY | PAPI_PRESET_BIT_TLB},
    {},
};

struct listing {
    bool is_available_only, is_detailed;
    unsigned categories; /* 0 selects all events */
    int event_count, available_count, derived_count;
};

static void print_definition(const PAPI_event_info_t *info)
{
    printf("Event name:                   %s\n"
           "Event Code:                   %#x\n"
           "Number of Native Events:      %u\n"
           "Short Description:           |%s|\n"
           "Long Description:            |%s|\n"
           "Developer's Notes:           |%s|\n"
           "Derived Type:                |%s|\n"
           "Postfix Processing String:   |%s|\n",
           info->symbol, info->event_code, info->count, info->short_descr, info->long_descr,
           info->note, info->derived, info->postfix);
    for (unsigned i = 0; i < info->count; i++)
        printf(" Native Code[%u]: %#x |%s|\n", i, info->code[i], info->name[i]);
    putchar('\n');
}

static void print_event(struct listing *listing, const PAPI_event_info_t *info)
{
    bool is_available = info->count > 0;
    bool is_derived = is_available && strcmp(info->derived, "NOT_DERIVED") != 0;

    if ((listing->categories && !(info->event_type & listing->categories)) ||
        (listing->is_available_only && !is_available))
        return;
    listing->event_count++;
    listing->available_count += is_available;
    listing->derived_count += is_derived;
    if (listing->is_detailed) {
        print_definition(info);
        return;
    }
    printf("%-12s %#x  ", info->symbol, info->event_code);
    if (!listing->is_available_only)
        printf("%-6s", is_available ? "Yes" : "No");
    printf("%-5s%s\n", is_derived ? "Yes" : "No", info->long_descr);
}

/* `code` is PAPI_PRESET_MASK or PAPI_UE_MASK. */
static void print_section(struct listing *listing, const char *title, int code)
{
    PAPI_event_info_t info;

    if (PAPI_enum_event(&code, PAPI_ENUM_FIRST) != PAPI_OK)
        return;
    print_rule('=');
    printf("  %s\n", title);
    print_rule('=');
    if (!listing->is_detailed)
        printf("    Name        Code    %sDeriv Description (Note)\n",
               listing->is_available_only ? "" : "Avail ");
    do {
        exit_on_error(PAPI_get_event_info(code, &info), "PAPI_get_event_info");
        print_event(listing, &info);
    } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
}

static void print_listing(struct listing *listing)
{
    print_section(listing, "PAPI Preset Events", PAPI_PRESET_MASK);
    print_section(listing, "User Defined Events", PAPI_UE_MASK);
    print_rule('-');
    if (listing->is_available_only)
        printf("Of %d available events, %d are derived.\n", listing->available_count,
               listing->derived_count);
    else
        printf("Of %d possible events, %d are available, of which %d are derived.\n",
               listing->event_count, listing->available_count, listing->derived_count);
}

static void print_named_event(const char *name)
{
    PAPI_event_info_t info;

    get_named_event_info(name, &info);
    print_definition(&info);
    if (PAPI_query_event((int)info.event_code) != PAPI_OK)
        printf("Event %s is NOT available on this machine.\n", info.symbol);
}

int main(int argc, char **argv)
{
    struct listing listing = {};
    const char *name = nullptr;

    for (int option; (option = getopt_long(argc, argv, "acde:h", long_options, nullptr)) != -1;) {
        if (option == 'h' || option == '?') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? finish_output() : EXIT_FAILURE;
        }
        listing.is_available_only |= option == 'a' || option == 'c';
        listing.is_detailed |= option == 'd';
        listing.categories |= option & CATEGORY ? (unsigned)(option - CATEGORY) : 0;
        name = option == 'e' ? optarg : name;
    }
    print_header("Available PAPI preset and user defined events plus hardware information.");
    /* PAPI_library_init() has loaded the file, but reports no error. */
    char *path = getenv("PAPI_USER_EVENTS_FILE");
    if (path && *path && PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = path}))
        PAPI_perror("PAPI_USER_EVENTS_FILE");
    if (name)
        print_named_event(name);
    else
        print_listing(&listing);
    return finish_output();
}
