/* Turns an output name into an absolute path. */
#include "util/output_file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A path leaves this many bytes of its buffer for a suffix and an extension. */
constexpr size_t MAX_SUFFIX_LENGTH = 64;

struct expansion {
    struct output_file *file;
    size_t length; /* of file->path; at least PATH_MAX after an overflow */
    bool has_rank, has_pid;
};

[[gnu::format(printf, 2, 3)]] static void append_format(struct expansion *expansion,
                                                        const char *format, ...)
{
    va_list arguments;

    if (expansion->length >= PATH_MAX)
        return;
    va_start(arguments, format);
    expansion->length += (size_t)vsnprintf(expansion->file->path + expansion->length,
                                           PATH_MAX - expansion->length, format, arguments);
    va_end(arguments);
}

static void append_host(struct expansion *expansion)
{
    struct utsname system = {};

    uname(&system);
    for (const char *c = system.nodename; *c; c++)
        append_format(expansion, "%c", *c == '/' ? '_' : *c);
}

/* Returns false if `letter` is not that of a placeholder. */
static bool append_placeholder(struct expansion *expansion, char letter,
                               const struct run_identity *run)
{
    if (letter == 'r' && expansion->file->flags & OUTPUT_MERGED && run->rank != NO_RANK)
        append_format(expansion, "all");
    else if (letter == 'r')
        append_format(expansion, "%d", run->rank == NO_RANK ? 0 : run->rank);
    else if (letter == 'p')
        append_format(expansion, "%d", (int)getpid());
    else if (letter == 'j')
        append_format(expansion, "%s", *run->job ? run->job : *run->id ? run->id : "0");
    else if (letter == 'h')
        append_host(expansion);
    else
        return false;
    expansion->has_rank |= letter == 'r';
    expansion->has_pid |= letter == 'p';
    return true;
}

/* The path is absolute, because the program may change its working directory before it writes. */
static void expand_name(struct expansion *expansion, const char *name,
                        const struct run_identity *run)
{
    struct output_file *file = expansion->file;

    if (*name != '/' && getcwd(file->path, PATH_MAX)) {
        expansion->length = strlen(file->path);
        append_format(expansion, "%s", expansion->length > 1 ? "/" : "");
    }
    for (const char *c = name; *c; c++) {
        if (*c == '%' && append_placeholder(expansion, c[1], run)) {
            file->flags |= strchr(++c, '/') ? OUTPUT_MAKE_DIRECTORY : 0;
        } else {
            c += c[0] == '%' && c[1] == '%';
            append_format(expansion, "%c", *c);
        }
    }
}

static void split_extension(struct output_file *file)
{
    const char *base = basename(file->path), *dot = strrchr(base, '.');
    bool is_json = file->flags & OUTPUT_JSON;

    if (!dot || dot == base || strlen(dot) >= sizeof file->extension ||
        (is_json && strcmp(dot, ".json") != 0))
        dot = base + strlen(base);
    file->stem_length = (size_t)(dot - file->path);
    snprintf(file->extension, sizeof file->extension, "%s", is_json ? ".json" : dot);
}

static void insert_suffix(struct expansion *expansion, int suffix)
{
    struct output_file *file = expansion->file;

    expansion->length = file->stem_length;
    append_format(expansion, ".%d", suffix);
    file->stem_length = expansion->length;
    append_format(expansion, "%s", file->extension);
}

int pmc__output_file_init(struct output_file *file, const char *name,
                          const struct run_identity *run, unsigned flags)
{
    struct expansion expansion = {file};

    *file = (struct output_file){.flags = flags};
    expand_name(&expansion, name, run);
    if (!*name || expansion.length >= PATH_MAX - MAX_SUFFIX_LENGTH) {
        *file = (struct output_file){};
        return *name ? ENAMETOOLONG : ENOENT;
    }
    file->is_stream = pmc__is_stream(file->path);
    split_extension(file);

    bool may_have_suffix = !file->is_stream && !(flags & (OUTPUT_EXACT | OUTPUT_MERGED));
    if (may_have_suffix && pmc__run_shares_output(run, name)) {
        /* No existing file may be replaced: equal PIDs occur on other hosts, and after exec. */
        file->has_pid_suffix = true;
        if (!expansion.has_pid)
            insert_suffix(&expansion, (int)getpid());
        return 0;
    }
    if (may_have_suffix && run->rank != NO_RANK && !expansion.has_rank && !expansion.has_pid)
        insert_suffix(&expansion, run->rank);
    file->has_pid_suffix = expansion.has_pid;
    if (expansion.has_pid || stat(file->path, &file->expected) != 0)
        file->expected = (struct stat){};
    return 0;
}
