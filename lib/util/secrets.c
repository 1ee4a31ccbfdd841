#include "util/secrets.h"

#include "util/compiler.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char mask[] = "***";
static const char name_characters[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.";

/* A name denotes a secret if it ends in one of these. A short one must be a whole word. */
static const char *const secret_suffixes[] = {
    "password",    "passwd",        "passphrase", "secret", "token",  "credential",
    "credentials", "authorization", "bearer",     "cookie", "apikey", "accesskey",
    "secretkey",   "privatekey",    "key",        "pass",   "pwd",    "auth",
};
constexpr size_t MAX_SHORT_SUFFIX_LENGTH = 4;

static bool is_secret_name(const char *name, size_t length)
{
    for (size_t i = 0; i < ARRAY_SIZE(secret_suffixes); i++) {
        size_t suffix_length = strlen(secret_suffixes[i]);
        if (suffix_length > length)
            continue;
        const unsigned char *suffix = (const unsigned char *)name + length - suffix_length;
        if (strncasecmp((const char *)suffix, secret_suffixes[i], suffix_length) == 0 &&
            (suffix_length > MAX_SHORT_SUFFIX_LENGTH || suffix_length == length ||
             !isalpha(suffix[-1]) || (islower(suffix[-1]) && isupper(*suffix))))
            return true;
    }
    return false;
}

static bool is_secret_option(const char *name, size_t length)
{
    return *name == '-' && strncmp(name, "--no-", strlen("--no-")) != 0 &&
           is_secret_name(name, length);
}

/* For "://USER:PASSWORD@", returns PASSWORD and sets *end to the "@". Otherwise returns nullptr. */
static const char *find_url_password(const char *string, const char **end)
{
    if (strncmp(string, "://", strlen("://")) != 0)
        return nullptr;

    const char *user = string + strlen("://");
    *end = memrchr(user, '@', strcspn(user, "/ "));
    const char *colon = *end ? memchr(user, ':', (size_t)(*end - user)) : nullptr;
    return colon && colon + 1 < *end ? colon + 1 : nullptr;
}

/* Returns the value in `NAME=VALUE`, `NAME: VALUE`, `"NAME":VALUE` or `--NAME VALUE`, if NAME
 * denotes a secret. */
static const char *find_secret_value(const char *name, size_t length)
{
    const char *separator = name + length + (name[length] == '"');
    bool is_secret = *separator == ' '
                         ? is_secret_option(name, length)
                         : (*separator == '=' || *separator == ':') && is_secret_name(name, length);

    return is_secret && separator[1] ? separator + 1 : nullptr;
}

/* The end of a value is unknown in an argument such as a shell script, so the rest is masked. */
static char *copy_masked(char *out, const char *argument)
{
    while (*argument) {
        size_t length = strspn(argument, name_characters);
        const char *end = "";
        const char *secret =
            length ? find_secret_value(argument, length) : find_url_password(argument, &end);
        if (secret) {
            out = stpcpy(mempcpy(out, argument, (size_t)(secret - argument)), mask);
            argument = end;
        } else {
            out = mempcpy(out, argument, length ?: 1);
            argument += length ?: 1;
        }
    }
    *out = '\0';
    return out;
}

char **pmc__mask_arguments(char *const *argv)
{
    size_t count = 0, size = 0;

    /* A mask adds at most two bytes to a match of at least five. */
    for (; argv[count]; count++)
        size += 2 * strlen(argv[count]) + sizeof mask;
    char **copy = malloc((count + 1) * sizeof *copy + size);
    if (!copy)
        return nullptr;

    char *out = (char *)(copy + count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *previous = i ? argv[i - 1] : "";
        size_t length = strspn(previous, name_characters);
        bool is_value = !previous[length] && is_secret_option(previous, length) &&
                        strncmp(argv[i], "--", 2) != 0;
        copy[i] = out;
        out = (is_value ? stpcpy(out, mask) : copy_masked(out, argv[i])) + 1;
    }
    copy[count] = nullptr;
    return copy;
}
