/* A main() that replaces libFuzzer: fuzz_NAME replays each input stored in tests/fuzz/NAME/. */
#include <errno.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
[[gnu::weak]] int LLVMFuzzerInitialize(int *argc, char ***argv);

static void exit_with_errno(const char *path)
{
    perror(path);
    exit(EXIT_FAILURE);
}

static void replay_input(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "rb");

    if (!file || fstat(fileno(file), &status) != 0)
        exit_with_errno(path);
    /* The buffer has the exact size, so that a sanitizer detects a read past the end. */
    size_t size = (size_t)status.st_size;
    uint8_t *data = malloc(size ? size : 1);
    if (!data || fread(data, 1, size, file) != size)
        exit_with_errno(path);
    fclose(file);
    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int argc, char **argv)
{
    const char *source = getenv("PMC_SRCDIR");
    const char *program = strstr(program_invocation_short_name, "fuzz_");
    char *pattern;
    glob_t inputs;

    if (!program || asprintf(&pattern, "%s/tests/fuzz/%s/*", source ? source : ".",
                             strchr(program, '_') + 1) < 0)
        return EXIT_FAILURE;
    if (glob(pattern, 0, nullptr, &inputs) != 0)
        exit_with_errno(pattern);
    if (LLVMFuzzerInitialize)
        LLVMFuzzerInitialize(&argc, &argv);
    for (size_t i = 0; i < inputs.gl_pathc; i++)
        replay_input(inputs.gl_pathv[i]);
    printf("\n%s: %zu passed, 0 failed, 0 skipped\n", program, inputs.gl_pathc);
    globfree(&inputs);
    free(pattern);
    return EXIT_SUCCESS;
}
