/* Merges a report file into a struct report, one record at a time. */
#include "report/read.h"

#include "report/scan.h"
#include "util/compiler.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* The value of an integer member that has not been read. */
constexpr uint64_t ABSENT = UINT64_MAX;

/* The arrays of a row, each of which has an element for each column. */
enum row_array { COUNTS, SELF_COUNTS, STATUS, SELF_STATUS, COVERAGE, ROW_ARRAY_COUNT };

/* The elements of those arrays for one column. They may come in any order. */
struct column_input {
    size_t index; /* of the column in the report */
    uint64_t values[2];
    bool is_null[2];
    enum pmc_status statuses[2]; /* an unknown name is PMC_NOT_COUNTED */
    double coverage;
};

struct reader {
    struct report *report;
    thread_visitor *visit_thread; /* may be nullptr */
    struct scanner scanner;
    json_t *header; /* the top-level members, except for the arrays that are streamed */
    json_t *labels; /* maps the names of its events to their labels */
    struct column_input *columns;
    size_t column_count;
    uint32_t *regions; /* maps the region indexes of the file to those of `report` */
    size_t region_count;
    char *deferred_processes; /* the JSON of a "processes" array that came before the header */
    size_t deferred_length;
    bool has_regions, has_processes;
};

static bool fail_malformed(struct reader *reader, const char *reason)
{
    return pmc__report_fail(reader->report, "the report is malformed: %s", reason);
}

static bool fail_wrong_format(struct reader *reader)
{
    return pmc__report_fail(reader->report, "not a pmcapi region report");
}

static bool has_report_format(const struct reader *reader)
{
    return strcmp(get_json_string(reader->header, "format"), REPORT_FORMAT) == 0;
}

static bool describe_scan_error(struct reader *reader)
{
    const struct scanner *scanner = &reader->scanner;
    unsigned long long offset = get_scan_offset(scanner);

    if (scanner->error)
        return pmc__report_fail(reader->report, "%s", strerror(scanner->error));
    if (offset == 0 && scanner->is_exhausted)
        return pmc__report_fail(reader->report, "the file is empty");
    if (!has_report_format(reader))
        return fail_wrong_format(reader);
    return pmc__report_fail(reader->report,
                            scanner->is_exhausted
                                ? "the report is truncated after %llu bytes"
                                : "the report is malformed: invalid JSON at byte %llu",
                            offset);
}

ALWAYS_INLINE bool is_token(struct token token, const char *string)
{
    return token.length == strlen(string) && memcmp(token.bytes, string, strlen(string)) == 0;
}

/* These iterate over an array or an object. `index` is that of the next element. They return false
 * after the last, or with the scanner's `failed` set. */
ALWAYS_INLINE bool has_next(struct scanner *scanner, size_t index, unsigned char opening,
                            unsigned char closing)
{
    if (index == 0)
        return expect_byte(scanner, opening) && !accept_byte(scanner, closing);
    if (accept_byte(scanner, ','))
        return true;
    expect_byte(scanner, closing);
    return false;
}

ALWAYS_INLINE bool next_element(struct scanner *scanner, size_t index)
{
    return has_next(scanner, index, '[', ']');
}

ALWAYS_INLINE bool next_member(struct scanner *scanner, size_t index, struct token *key)
{
    return has_next(scanner, index, '{', '}') && pmc__scan_key(scanner, key);
}

static bool read_array(struct reader *reader, bool (*read_element)(struct reader *, void *context),
                       void *context)
{
    for (size_t i = 0; next_element(&reader->scanner, i); i++)
        if (!read_element(reader, context))
            return false;
    return !reader->scanner.failed;
}

/* Stores the next value as the member `key` of `object`. */
static bool read_tree_member(struct reader *reader, struct token key, json_t *object)
{
    char *name = strndup(key.bytes, key.length);
    json_t *value = name ? pmc__scan_value(&reader->scanner) : nullptr;
    bool ok = value && json_object_set_new_nocheck(object, name, value) == 0;

    free(name);
    return ok || pmc__report_fail_memory(reader->report);
}

static bool is_count(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static bool get_count(const json_t *object, const char *key, uint64_t *count)
{
    const json_t *value = json_object_get(object, key);

    *count = (uint64_t)json_integer_value(value);
    return is_count(value);
}

/* Replaces the region at `context` with its child of the next name. */
static bool read_path_element(struct reader *reader, void *context)
{
    long *region = context;
    struct token name;

    if (!pmc__scan_string(&reader->scanner, &name))
        return fail_malformed(reader, "a region name is not a string");
    *region = pmc__report_intern_region(reader->report, (uint32_t)*region, name.bytes, name.length);
    return *region >= 0;
}

static enum region_kind read_kind(struct scanner *scanner)
{
    struct token name;

    if (pmc__scan_string(scanner, &name))
        for (enum region_kind kind = 0; kind < REGION_KIND_LIMIT; kind++)
            if (is_token(name, pmc__report_get_kind_name(kind)))
                return kind;
    return REGION_USER;
}

/* The members after "path" are skipped: they are most of the file, and are recomputed from the
 * rows. */
static bool read_region(struct reader *reader, void *)
{
    struct scanner *scanner = &reader->scanner;
    enum region_kind kind = REGION_USER;
    long region = 0;
    struct token key;

    for (size_t i = 0; !region && next_member(scanner, i, &key); i++) {
        if (is_token(key, "kind"))
            kind = read_kind(scanner);
        else if (!is_token(key, "path"))
            pmc__scan_skip_value(scanner);
        else if (!read_array(reader, read_path_element, &region))
            return false;
    }
    if (!region)
        return has_report_format(reader) ? fail_malformed(reader, "a region has no \"path\"")
                                         : fail_wrong_format(reader);
    uint32_t *regions =
        pmc__report_reserve(reader->report, reader->regions, reader->region_count, sizeof *regions);
    if (!regions)
        return false;
    reader->regions = regions;
    reader->regions[reader->region_count++] = (uint32_t)region;
    set_region_kind(reader->report, (uint32_t)region, kind);
    return pmc__scan_skip_members(scanner) && !scanner->failed;
}

static enum pmc_status read_status(struct scanner *scanner)
{
    struct token name;

    if (pmc__scan_string(scanner, &name))
        for (enum pmc_status status = PMC_EXACT; status < PMC_NOT_COUNTED; status++)
            if (is_token(name, pmc_status_name(status)))
                return status;
    return PMC_NOT_COUNTED;
}

static bool read_column_input(struct scanner *scanner, enum row_array array,
                              struct column_input *input)
{
    if (array == COUNTS || array == SELF_COUNTS) {
        input->is_null[array] = pmc__scan_accept_null(scanner);
        return input->is_null[array] || pmc__scan_count(scanner, &input->values[array]);
    }
    if (array != COVERAGE) {
        input->statuses[array - STATUS] = read_status(scanner);
        return true;
    }
    json_t *number = pmc__scan_value(scanner);
    input->coverage = json_number_value(number);
    json_decref(number);
    return input->coverage >= 0 && input->coverage <= 1;
}

static bool read_row_array(struct reader *reader, enum row_array array, long *lengths)
{
    size_t c = 0;

    for (; next_element(&reader->scanner, c); c++)
        if (c == reader->column_count ||
            !read_column_input(&reader->scanner, array, &reader->columns[c]))
            return false;
    lengths[array] = (long)c;
    return true;
}

/* `lengths` has the length of each array that the row had, and -1 for the others. */
static bool store_counts(const struct reader *reader, const long *lengths, struct row *row)
{
    for (long c = 0; c < lengths[COUNTS]; c++) {
        const struct column_input *input = &reader->columns[c];
        struct count *count = &row->counts[input->index];
        uint64_t *values[] = {&count->value, &count->self};
        uint8_t *statuses[] = {&count->status, &count->self_status};
        if (c >= lengths[SELF_COUNTS])
            return false;
        for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
            if (input->is_null[i])
                continue;
            *values[i] = input->values[i];
            *statuses[i] = (uint8_t)(c < lengths[STATUS + i] ? input->statuses[i] : PMC_EXACT);
            if (*statuses[i] == PMC_NOT_COUNTED)
                return false;
        }
        if (count->status != PMC_NOT_COUNTED)
            count->coverage =
                c < lengths[COVERAGE] ? (float)input->coverage : lengths[COVERAGE] < 0;
    }
    return lengths[COUNTS] >= 0;
}

/* Returns ROW_ARRAY_COUNT if `key` is not the name of an array. */
static enum row_array find_row_array(struct token key)
{
    return is_token(key, "counts")        ? COUNTS
           : is_token(key, "self_counts") ? SELF_COUNTS
           : is_token(key, "status")      ? STATUS
           : is_token(key, "self_status") ? SELF_STATUS
           : is_token(key, "coverage")    ? COVERAGE
                                          : ROW_ARRAY_COUNT;
}

/* The members of a row that are not stored in `struct row` as they are. */
struct row_input {
    uint64_t region, open;
};

/* Returns the destination of the integer member `key`, or nullptr. */
static uint64_t *find_row_integer(struct token key, struct row *row, struct row_input *input)
{
    return is_token(key, "region")           ? &input->region
           : is_token(key, "open")           ? &input->open
           : is_token(key, "calls")          ? &row->calls
           : is_token(key, "wall_ns")        ? &row->wall_ns
           : is_token(key, "self_ns")        ? &row->self_ns
           : is_token(key, "min_call_ns")    ? &row->min_call_ns
           : is_token(key, "max_call_ns")    ? &row->max_call_ns
           : is_token(key, "mpi_wait_ns")    ? &row->communication.mpi_wait_ns
           : is_token(key, "openmp_wait_ns") ? &row->communication.openmp_wait_ns
           : is_token(key, "sent_bytes")     ? &row->communication.sent_bytes
           : is_token(key, "received_bytes") ? &row->communication.received_bytes
                                             : nullptr;
}

static bool read_row(struct reader *reader, void *thread)
{
    struct scanner *scanner = &reader->scanner;
    struct row *row = pmc__report_add_row(reader->report, thread);
    struct row_input input = {.region = ABSENT};
    long lengths[ROW_ARRAY_COUNT] = {-1, -1, -1, -1, -1};
    struct token key;

    if (!row)
        return false;
    row->calls = row->wall_ns = row->self_ns = row->min_call_ns = row->max_call_ns = ABSENT;
    for (size_t i = 0; next_member(scanner, i, &key); i++) {
        uint64_t *integer = find_row_integer(key, row, &input);
        enum row_array array = integer ? ROW_ARRAY_COUNT : find_row_array(key);
        if (integer && !pmc__scan_count(scanner, integer))
            return fail_malformed(reader, "a row has a member that is not a non-negative integer");
        if (array != ROW_ARRAY_COUNT && !read_row_array(reader, array, lengths))
            return fail_malformed(reader, "a row has invalid counts");
        if (!integer && array == ROW_ARRAY_COUNT)
            pmc__scan_skip_value(scanner);
    }
    if (scanner->failed || input.region >= reader->region_count)
        return fail_malformed(reader, "a row has an invalid \"region\"");
    if (row->calls == ABSENT || row->wall_ns == ABSENT || row->self_ns == ABSENT)
        return fail_malformed(reader, "a row has no \"calls\", \"wall_ns\" or \"self_ns\"");
    row->region = reader->regions[input.region];
    row->open = (uint32_t)input.open;
    row->has_call_range = row->min_call_ns != ABSENT && row->max_call_ns != ABSENT;
    if (!row->has_call_range)
        row->min_call_ns = row->max_call_ns = 0;
    return store_counts(reader, lengths, row) || fail_malformed(reader, "a row has invalid counts");
}

static bool read_thread(struct reader *reader, void *process)
{
    struct scanner *scanner = &reader->scanner;
    struct thread *thread = pmc__report_add_thread(reader->report, process);
    bool has_number = false, has_rows = false;
    struct token key;

    if (!thread)
        return false;
    for (size_t i = 0; next_member(scanner, i, &key); i++) {
        json_int_t *integer = is_token(key, "thread")   ? &thread->number
                              : is_token(key, "tid")    ? &thread->tid
                              : is_token(key, "joined") ? &thread->joined
                                                        : nullptr;
        uint64_t value;
        if (integer) {
            has_number |= pmc__scan_count(scanner, &value) && integer == &thread->number;
            *integer = (json_int_t)value;
        } else if (!is_token(key, "rows")) {
            pmc__scan_skip_value(scanner);
        } else if (!(has_rows = read_array(reader, read_row, thread))) {
            return false;
        }
    }
    if (scanner->failed || !has_number || !has_rows)
        return fail_malformed(reader, "a thread has no \"thread\" or \"rows\"");
    pmc__report_sort_rows(reader->report, thread);
    if (reader->visit_thread)
        reader->visit_thread(thread);
    return true;
}

/* Returns the process with the "id" of `record`, if an earlier file had it. */
static struct process *find_duplicate(struct report *report, const json_t *record)
{
    const char *id = get_json_string(record, "id");
    const json_t *index = json_object_get(report->process_ids, id);

    if (index)
        return &report->processes[json_integer_value(index)];
    if (!report->process_ids)
        report->process_ids = json_object();
    if (*id)
        json_object_set_new(report->process_ids, id,
                            json_integer((json_int_t)report->process_count));
    return nullptr;
}

/* Returns the process for `record`, which takes the index of `older` unless that is nullptr. */
static struct process *store_process(struct reader *reader, json_t *record, struct process *older)
{
    struct report *report = reader->report;
    size_t older_index = older ? (size_t)(older - report->processes) : 0;
    json_t *labels = json_object_get(record, "labels");
    struct process *process = pmc__report_add_process(report, record);

    if (!process)
        return nullptr;
    process->labels = json_incref(json_is_object(labels) ? labels : reader->labels);
    json_object_del(record, "labels");
    if (!older)
        return process;
    pmc__report_clear_process(report, &report->processes[older_index]);
    report->processes[older_index] = *process;
    report->process_count--;
    return &report->processes[older_index];
}

/* Moves the threads of `parsed` to the report, unless that has a later record of the process. */
static bool merge_process(struct reader *reader, struct process *parsed)
{
    json_t *record = parsed->metadata;
    const json_t *rank = json_object_get(record, "rank");

    if (rank && !json_is_null(rank) &&
        (!is_count(rank) || json_integer_value(rank) >= REPORT_MAX_RANKS))
        return fail_malformed(reader, "a process has an invalid \"rank\"");

    struct process *duplicate = find_duplicate(reader->report, record);
    reader->report->duplicate_count += duplicate != nullptr;
    if (duplicate && get_json_integer(record, "elapsed_ns") <=
                         get_json_integer(duplicate->metadata, "elapsed_ns"))
        return true;
    struct process *process = store_process(reader, record, duplicate);
    if (!process)
        return false;
    process->threads = parsed->threads;
    process->thread_count = parsed->thread_count;
    *parsed = (struct process){.metadata = record};
    return true;
}

static bool read_process(struct reader *reader, void *)
{
    struct process parsed = {.metadata = json_object()};
    bool ok = true, has_threads = false;
    struct token key;

    for (size_t i = 0; ok && next_member(&reader->scanner, i, &key); i++) {
        has_threads |= is_token(key, "threads");
        ok = is_token(key, "threads") ? read_array(reader, read_thread, &parsed)
                                      : read_tree_member(reader, key, parsed.metadata);
    }
    if (ok && (!has_threads || !is_count(json_object_get(parsed.metadata, "pid"))))
        ok = fail_malformed(reader, "a process has no \"pid\" or \"threads\"");
    ok = ok && !reader->scanner.failed && merge_process(reader, &parsed);
    pmc__report_clear_process(reader->report, &parsed);
    return ok;
}

static bool read_named_items(struct reader *reader, const char *key,
                             long (*add)(struct report *, json_t *))
{
    const json_t *items = json_object_get(reader->header, key);

    for (size_t i = 0; i < json_array_size(items); i++) {
        if (!*get_item_string(items, i, "name"))
            return fail_malformed(reader, "an event or metric has no \"name\"");
        if (add(reader->report, json_array_get(items, i)) < 0)
            return false;
    }
    return true;
}

static bool read_column(struct reader *reader, const json_t *record)
{
    struct report *report = reader->report;
    const json_t *package = json_object_get(record, "package");
    size_t event = pmc__report_find_name(report->events, get_json_string(record, "event"));

    if (event == json_array_size(report->events) ||
        (package && (!is_count(package) || json_integer_value(package) > INT32_MAX)))
        return fail_malformed(reader, "a column has an invalid event or package");

    long column = pmc__report_add_column(report, event,
                                         package ? (int)json_integer_value(package) : NO_PACKAGE);
    reader->columns[reader->column_count++].index = (size_t)column;
    return column >= 0;
}

/* Version 0.1 did not put the scope of a per-package event in its label, and had no "domain". */
static bool add_package_suffix(json_t *events, const json_t *column)
{
    json_t *event =
        json_object_get(column, "package")
            ? json_array_get(events,
                             pmc__report_find_name(events, get_json_string(column, "event")))
            : nullptr;
    const char *label = get_json_string(event, json_object_get(event, "label") ? "label" : "name");

    return !*label || json_object_get(event, "domain") || strstr(label, PACKAGE_LABEL_SUFFIX) ||
           json_object_get(event, "mixed") ||
           json_object_set_new(event, "label", json_sprintf("%s" PACKAGE_LABEL_SUFFIX, label)) == 0;
}

static bool read_labels(struct reader *reader)
{
    json_t *events = json_object_get(reader->header, "events");
    const json_t *columns = json_object_get(reader->header, "columns");
    bool ok = (reader->labels = json_object()) != nullptr;

    for (size_t i = 0; ok && i < json_array_size(columns); i++)
        ok = add_package_suffix(events, json_array_get(columns, i));

    for (size_t i = 0; ok && i < json_array_size(events); i++) {
        json_t *label = json_object_get(json_array_get(events, i), "label");
        ok = !label ||
             json_object_set(reader->labels, get_item_string(events, i, "name"), label) == 0;
    }
    return ok || pmc__report_fail_memory(reader->report);
}

static bool read_header(struct reader *reader)
{
    const json_t *columns = json_object_get(reader->header, "columns");
    uint64_t ranks;

    if (!get_count(reader->header, "ranks", &ranks) || ranks > REPORT_MAX_RANKS ||
        !json_is_array(columns) || !reader->has_regions)
        return fail_malformed(reader, "\"ranks\", \"columns\" or \"regions\" is invalid");
    reader->report->has_conflicting_ranks |=
        ranks && reader->report->ranks && (json_int_t)ranks != reader->report->ranks;
    if ((json_int_t)ranks > reader->report->ranks)
        reader->report->ranks = (json_int_t)ranks;
    if (!read_labels(reader) || !read_named_items(reader, "events", pmc__report_add_event) ||
        !read_named_items(reader, "metrics", pmc__report_add_metric))
        return false;

    reader->columns = calloc(json_array_size(columns) + 1, sizeof *reader->columns);
    if (!reader->columns)
        return pmc__report_fail_memory(reader->report);
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (!read_column(reader, json_array_get(columns, i)))
            return false;
    return true;
}

static bool check_version(struct reader *reader)
{
    uint64_t version;

    if (!has_report_format(reader))
        return fail_wrong_format(reader);
    if (!get_count(reader->header, "version", &version) || version == 0)
        return fail_malformed(reader, "\"version\" is invalid");
    return version <= REPORT_VERSION ||
           pmc__report_fail(reader->report,
                            "the report has format version %llu, and this pmcapi reads up to %d; "
                            "upgrade pmcapi",
                            (unsigned long long)version, REPORT_VERSION);
}

/* True at "processes" if pmcapi wrote the file. A tool such as jq may have reordered the keys. */
static bool is_header_complete(const struct reader *reader)
{
    static const char *const keys[] = {"format", "version", "ranks",
                                       "events", "metrics", "columns"};

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (!json_object_get(reader->header, keys[i]))
            return false;
    return reader->has_regions;
}

static bool defer_processes(struct reader *reader)
{
    struct token source;

    if (!pmc__scan_source(&reader->scanner, &source))
        return false;
    if (!(reader->deferred_processes = malloc(source.length)))
        return pmc__report_fail_memory(reader->report);
    memcpy(reader->deferred_processes, source.bytes, source.length);
    reader->deferred_length = source.length;
    return true;
}

static bool read_processes(struct reader *reader)
{
    return check_version(reader) && read_header(reader) &&
           read_array(reader, read_process, nullptr);
}

static bool read_member(struct reader *reader, struct token key)
{
    if (is_token(key, "regions") && !reader->has_regions) {
        reader->has_regions = true;
        return read_array(reader, read_region, nullptr);
    }
    if (is_token(key, "processes") && !reader->has_processes) {
        reader->has_processes = true;
        return is_header_complete(reader) ? read_processes(reader) : defer_processes(reader);
    }
    /* Check the version at once, because the rest of a newer format may not parse. */
    bool is_version = is_token(key, "version");
    return read_tree_member(reader, key, reader->header) &&
           (!is_version || !has_report_format(reader) || check_version(reader));
}

static struct scanner scan_string(const char *string, size_t length)
{
    return (struct scanner){.start = string, .next = string, .end = string + length};
}

static bool read_file(struct reader *reader)
{
    static const unsigned char byte_order_mark[] = {0xef, 0xbb, 0xbf};
    struct token key;

    for (size_t i = 0; i < sizeof byte_order_mark; i++)
        accept_byte(&reader->scanner, byte_order_mark[i]);
    for (size_t i = 0; next_member(&reader->scanner, i, &key); i++)
        if (!read_member(reader, key))
            return false;
    if (reader->scanner.failed || !check_version(reader))
        return false;
    if (pmc__scan_peek(&reader->scanner) != EOF || reader->scanner.failed)
        return fail_malformed(reader, "data follows the top-level object");
    if (!reader->has_processes)
        return fail_malformed(reader, "it has no \"processes\"");
    if (reader->deferred_processes) {
        pmc__scan_close(&reader->scanner);
        reader->scanner = scan_string(reader->deferred_processes, reader->deferred_length);
        if (!read_processes(reader))
            return false;
    }
    return pmc__report_add_run(reader->report, get_json_string(reader->header, "run"));
}

static bool read_report(struct reader *reader)
{
    /* Jansson cannot parse reals in a locale whose decimal point is longer than one byte. */
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    if (!c_locale)
        return pmc__report_fail_memory(reader->report);

    locale_t saved_locale = uselocale(c_locale);
    reader->header = json_object();
    bool ok = read_file(reader);
    if (reader->scanner.failed)
        ok = describe_scan_error(reader);
    uselocale(saved_locale);
    freelocale(c_locale);
    pmc__scan_close(&reader->scanner);
    json_decref(reader->header);
    json_decref(reader->labels);
    free(reader->columns);
    free(reader->deferred_processes);
    pmc__heap_free(reader->report->heap, reader->regions);
    return ok;
}

bool pmc__report_read_threads(struct report *report, FILE *file, thread_visitor *visit)
{
    struct reader reader = {report, visit, scan_string("", 0)};

    reader.scanner.file = file;
    return read_report(&reader);
}

bool pmc__report_read(struct report *report, FILE *file)
{
    return pmc__report_read_threads(report, file, nullptr);
}

bool pmc__report_parse(struct report *report, const char *string, size_t length)
{
    return read_report(&(struct reader){report, .scanner = scan_string(string ?: "", length)});
}
