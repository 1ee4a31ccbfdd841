/* The list of events, and the details of one event. */
#include "pmc_avail/avail.h"

enum state { AVAILABLE, UNAVAILABLE, NOT_OPENED, STATE_COUNT };

struct item {
    enum state state;
    char *name, *aliases, *description;
    const char *unit;
    char *reason;                /* without the event name; null if the event is available */
    struct pmc_event_info *info; /* null if the event was not opened or could not be resolved */
    bool printed;
};

struct listing {
    const struct request *request;
    struct item *items;
    size_t count, capacity;
    size_t state_counts[STATE_COUNT];
};

static bool is_exact_search_term(const struct request *request, const char *name)
{
    for (char *const *term = request->search_terms; *term; term++)
        if (strcmp(*term, name) == 0)
            return true;
    return false;
}

static void open_item(struct item *item, const struct request *request)
{
    int result = pmc_event_describe(&item->info, item->name, &request->set);

    if (result == PMC_ENOMEM || result == PMC_EFILES)
        tool_check(result);
    const char *reason = result < 0 ? pmc_last_error() : item->info->reason;
    item->reason = reason ? strip_event_name(item->name, reason) : nullptr;
    item->state = reason ? UNAVAILABLE : AVAILABLE;
}

static int collect_item(const struct pmc_event_entry *entry, void *context)
{
    struct listing *listing = context;
    const struct request *request = listing->request;
    bool tracepoint = entry->kind == PMC_EVENTS_TRACEPOINTS;

    /* All tracepoints have the same description, so it is not searched. */
    if (!matches_search_terms(request,
                              (const char *[]){entry->name, entry->aliases,
                                               tracepoint ? nullptr : entry->description, nullptr}))
        return 0;
    struct item item = {.state = NOT_OPENED,
                        .name = tool_check_alloc(strdup(entry->name)),
                        .aliases = tool_check_alloc(strdup(entry->aliases)),
                        .description = tool_check_alloc(strdup(entry->description)),
                        .unit = entry->unit};
    if (tracepoint && !is_exact_search_term(request, entry->name))
        item.reason = tool_format(
            "not opened, because opening a tracepoint is slow; give its name to open it");
    else
        open_item(&item, request);
    listing->state_counts[item.state]++;
    if (listing->count == listing->capacity) {
        listing->capacity = 2 * listing->capacity + 64;
        listing->items =
            tool_check_alloc(reallocarray(listing->items, listing->capacity, sizeof item));
    }
    listing->items[listing->count++] = item;
    return 0;
}

static void free_listing(struct listing *listing)
{
    for (struct item *item = listing->items; item < listing->items + listing->count; item++) {
        free(item->name);
        free(item->aliases);
        free(item->description);
        free(item->reason);
        pmc_event_info_destroy(item->info);
    }
    free(listing->items);
}

static struct pmc_event_info get_item_info(const struct item *item)
{
    if (item->info)
        return *item->info;
    return (struct pmc_event_info){.name = item->name,
                                   .canonical = item->name,
                                   .description = item->description,
                                   .unit = item->unit,
                                   .formula = "",
                                   .reason = item->reason};
}

/* If a search finds no available event, the unavailable ones are shown with their reasons. */
static bool shows_unavailable(const struct listing *listing)
{
    return listing->request->all ||
           (*listing->request->search_terms && listing->state_counts[AVAILABLE] == 0);
}

static void print_json(const struct listing *listing)
{
    struct json_writer json = begin_json_document(stdout);

    write_machine_json(&json);
    pmc__json_begin_array(&json, "events");
    for (const struct item *item = listing->items; item < listing->items + listing->count; item++) {
        struct pmc_event_info info = get_item_info(item);

        if (item->state != UNAVAILABLE || shows_unavailable(listing))
            write_event_json(&json, &info, item->aliases, item->state != NOT_OPENED);
    }
    pmc__json_end_array(&json);
    end_json_document(&json);
}

static void print_available(const struct listing *listing)
{
    struct table *table = event_table_create();

    for (size_t i = 0; i < listing->count; i++)
        if (listing->items[i].state == AVAILABLE)
            event_table_add(table, listing->items[i].info, listing->items[i].aliases);
    table_print(table, stdout);
    putchar('\n');
}

/* Prints `first` and all later items that have the same reason. */
static void print_group(const struct listing *listing, struct item *first)
{
    struct table *table = table_create("ll");

    print_field(first->state == UNAVAILABLE ? "Unavailable" : "Tracepoints", "%s", first->reason);
    for (struct item *item = first; item < listing->items + listing->count; item++) {
        struct pmc_event_info info = get_item_info(item);
        bool has_aliases = *item->aliases;

        if (item->state != first->state || strcmp(item->reason, first->reason) != 0)
            continue;
        item->printed = true;
        table_add_cell(table, "  %s", item->name);
        table_add_cell(table, "%s%s%s%s", item->state == UNAVAILABLE ? info.description : "",
                       has_aliases ? " (" : "", item->aliases, has_aliases ? ")" : "");
        if (*info.formula) {
            table_add_cell(table, "%s", "");
            table_add_cell(table, "= %s (%s)", info.formula, get_validation_label(&info));
        }
    }
    table_print(table, stdout);
    putchar('\n');
}

static void print_text(const struct listing *listing)
{
    const size_t *state_counts = listing->state_counts;

    if (!*listing->request->search_terms)
        print_machine_summary();
    if (state_counts[AVAILABLE] > 0)
        print_available(listing);
    for (struct item *item = listing->items; item < listing->items + listing->count; item++)
        if (!item->printed && (item->state == NOT_OPENED ||
                               (item->state == UNAVAILABLE && shows_unavailable(listing))))
            print_group(listing, item);

    if (state_counts[AVAILABLE] + state_counts[UNAVAILABLE] > 0)
        printf("%zu of %zu events can be counted here.%s\n", state_counts[AVAILABLE],
               state_counts[AVAILABLE] + state_counts[UNAVAILABLE],
               state_counts[UNAVAILABLE] > 0 && !shows_unavailable(listing)
                   ? " --all says why the others cannot."
                   : "");
    if (state_counts[NOT_OPENED] > 0)
        printf("%zu listed without opening.\n", state_counts[NOT_OPENED]);
}

static const char *get_domain_phrase(unsigned flags)
{
    if (flags & PMC_EVENT_PER_PACKAGE)
        return ", for a whole package";
    if (flags & PMC_EVENT_PER_DEVICE)
        return ", for a whole device";
    if (flags & PMC_EVENT_PER_HOST)
        return ", for the whole host";
    return flags & PMC_EVENT_PER_PROCESS ? ", for the whole process" : "";
}

static void print_detail(const struct pmc_event_info *info)
{
    static const char *const modes[] = {"user", "kernel", "user and kernel"};

    print_field("Name", "%s", info->name);
    print_field("Same as", "%s", strcmp(info->name, info->canonical) != 0 ? info->canonical : "");
    print_field("Description", "%s", info->description);
    print_field("Unit", "%s%s%s", info->unit, info->flags & PMC_EVENT_GAUGE ? ", a gauge" : "",
                get_domain_phrase(info->flags));
    if (info->update_period_ns > 0)
        print_field("Updated", "every %g ms", (double)info->update_period_ns / 1e6);
    if (*info->formula)
        print_field("Formula", "%s (%s)", info->formula, get_validation_label(info));
    for (const char *line = info->encoding; *line; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");

        print_field(line == info->encoding ? "Encoding" : "", "%.*s", (int)length, line);
        line += length;
    }
    if (info->reason) {
        char *reason = strip_event_name(info->name, info->reason);

        print_field("Available", "no: %s", reason);
        free(reason);
        return;
    }
    print_field("Available", "yes");
    print_field("Component", "%s", info->component);
    print_field("Modes", "%s", modes[strlen(info->modes) == 2 ? 2 : info->modes[0] == 'k']);
    print_field("Read", "with %s system call", info->flags & PMC_EVENT_NO_SYSCALL ? "no" : "a");
}

/* If `info` is null, prints an empty list. */
static void print_detail_json(const struct pmc_event_info *info)
{
    struct json_writer json = begin_json_document(stdout);

    pmc__json_begin_array(&json, "events");
    if (info)
        write_event_json(&json, info, "", true);
    pmc__json_end_array(&json);
    end_json_document(&json);
}

static int show_detail(const struct request *request, struct pmc_event_info *info)
{
    int status = info->reason ? EXIT_FAILURE : EXIT_SUCCESS;

    if (request->json)
        print_detail_json(info);
    else
        print_detail(info);
    pmc_event_info_destroy(info);
    return status;
}

int show_event(const struct request *request, const char *name)
{
    struct pmc_event_info *info;

    tool_check(pmc_event_describe(&info, name, &request->set));
    return show_detail(request, info);
}

/* A search term that matches no listed event may still be a valid name, such as a raw code. If it
 * is not, the error message suggests a similar name. */
static int show_unlisted(const struct request *request)
{
    struct pmc_event_info *info;
    bool is_single_term = !request->search_terms[1];

    if (is_single_term && pmc_event_describe(&info, request->search_terms[0], &request->set) == 0)
        return show_detail(request, info);
    if (is_single_term)
        tool_warn("%s", pmc_last_error());
    tool_warn("nothing matches%s",
              request->kinds & PMC_EVENTS_NATIVE ? "" : "; --native searches the native events");
    if (request->json)
        print_detail_json(nullptr);
    return EXIT_FAILURE;
}

int show_events(const struct request *request)
{
    struct listing listing = {.request = request};

    tool_check(pmc_event_enumerate(request->kinds, collect_item, &listing));
    if (listing.count == 0 && *request->search_terms)
        return show_unlisted(request);
    (request->json ? print_json : print_text)(&listing);
    free_listing(&listing);
    return EXIT_SUCCESS;
}
