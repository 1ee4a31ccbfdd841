/* Parses perf's and libpfm4's modifiers. Only those that select user mode and kernel mode change a
 * count. */
#include "definitions/names.h"
#include "event/resolve.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <string.h>
#include <unistd.h>

/* Precision, sampling of reads, pinned, weak and exclusive groups, BPF aggregation, no regrouping,
 * no samples of the idle task, and host only. */
#define NEUTRAL_MODIFIERS "pPSDWebXIH"

#if defined(__x86_64__) || defined(__i386__)
constexpr bool HAS_HYPERVISOR_MODE = false;
#else
constexpr bool HAS_HYPERVISOR_MODE = true;
#endif

struct mode_selection {
    unsigned included, excluded;
    bool is_host_only;
};

static unsigned get_mode(char letter)
{
    if (letter == 'u' || letter == 'U')
        return MODE_USER;
    return letter == 'k' || letter == 'K' ? MODE_KERNEL : 0;
}

/* libpfm4's "u=1" and "k=0". Its "h=0" excludes the hypervisor, which is never counted alone. */
static bool parse_assignment(struct mode_selection *selection, const char *modifier)
{
    unsigned mode = get_mode(modifier[0]);

    if (mode && strchr("1yYtT", modifier[2]))
        selection->included |= mode;
    else if (mode && strchr("0nNfF", modifier[2]))
        selection->excluded |= mode;
    else
        return modifier[0] == 'h' && modifier[2] == '0';
    return true;
}

/* perf's letters, such as "uk" or "uppH". Without a mode or a precision they could be a unit mask
 * or an option of a native event, as in L2_LINES_IN:S, and are then parsed only if `is_certain`. */
static bool parse_letters(struct mode_selection *selection, const char *letters, size_t length,
                          bool is_certain)
{
    unsigned modes = 0;

    for (size_t i = 0; i < length; i++) {
        if (!get_mode(letters[i]) && !strchr(NEUTRAL_MODIFIERS "h", letters[i]))
            return false;
        modes |= get_mode(letters[i]);
        is_certain |= strchr("ukp", letters[i]) != nullptr;
    }
    if (memchr(letters, 'h', length) && (HAS_HYPERVISOR_MODE ? modes != MODE_ALL : !modes))
        return false;
    if (length == 0 || !(is_certain || strspn(letters, "UK") == length))
        return false;
    selection->included |= modes;
    selection->is_host_only |= memchr(letters, 'H', length) != nullptr;
    return true;
}

/* The length of the prefix that cannot contain a modifier: "PMU/TERMS/", or the text before the
 * first colon. */
static size_t get_stem_length(const char *text)
{
    size_t length = strcspn(text, ":/");

    return text[length] == '/' ? (size_t)(strrchr(text, '/') + 1 - text) : length;
}

static bool takes_no_unit_mask(const char *stem)
{
    return strchr(stem, '/') || find_generic_name(stem) ||
           pmc__find_preset_name(pmc__translate_papi_name(stem));
}

static void remove_modifiers(char *name, struct mode_selection *selection, const char *text)
{
    size_t length = get_stem_length(text);
    char *end = mempcpy(name, text, length);

    *end = '\0';
    bool is_certain = text[length] && takes_no_unit_mask(name);
    for (const char *segment = text + length; *segment; segment += length) {
        const char *modifier = segment + (*segment == ':');
        size_t modifier_length = strcspn(modifier, ":");

        length = (size_t)(modifier - segment) + modifier_length;
        /* In a breakpoint, "W" is the access. */
        if (strncasecmp(text, "mem:", 4) == 0)
            is_certain = modifier_length != 1 || *modifier != 'W';
        if (!(modifier_length == 3 && modifier[1] == '='
                  ? parse_assignment(selection, modifier)
                  : parse_letters(selection, modifier, modifier_length, is_certain)))
            end = mempcpy(end, segment, length);
    }
    *end = '\0';
}

/* A count of both modes is the only one that includes guests. */
static bool may_count_guests(unsigned modes)
{
    char path[PATH_MAX];

    return modes == MODE_ALL && access(pmc__sysfs_format_path(path, "/sys/module/kvm"), F_OK) == 0;
}

int pmc__split_modes(char name[EVENT_NAME_SIZE], unsigned *modes, const char *text)
{
    if (strnlen(text, EVENT_NAME_SIZE) == EVENT_NAME_SIZE)
        return pmc__fail(PMC_ELIMIT, "an event name has at most %zu bytes", EVENT_NAME_SIZE - 1);

    struct mode_selection selection = {};
    char buffer[EVENT_NAME_SIZE + 1];

    remove_modifiers(name, &selection, pmc__remove_neutral_terms(buffer, text));
    *modes = selection.excluded && !selection.included ? MODE_ALL & ~selection.excluded
                                                       : selection.included;
    if ((selection.included & selection.excluded) || selection.excluded == MODE_ALL)
        return pmc__fail(
            PMC_EINVAL, "%s: the modifiers conflict or exclude all modes; use :u, :k or :uk", text);
    if (selection.is_host_only && may_count_guests(*modes))
        return pmc__fail(PMC_EINVAL,
                         "%s: a count of both modes includes KVM's guests; add :uH and :kH as two "
                         "events",
                         text);
    return 0;
}

bool pmc__remove_ambiguous_modifiers(char *name)
{
    char *colon = strrchr(name, ':');

    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, NEUTRAL_MODIFIERS)])
        return false;
    *colon = '\0';
    return true;
}
