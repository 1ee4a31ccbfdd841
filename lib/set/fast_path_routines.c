/* Instantiates fast_path_template.h for every variant. */
#include "set/fast_path_template.h"

#define VARIANT(count, pattern, sum, ordered) \
    (struct variant)                          \
    {                                         \
        count, pattern, sum, ordered          \
    }
#define NAME(routine, count, pattern, sum, ordered) \
    routine##_##count##_##pattern##_##sum##_##ordered

#define DEFINE_ROUTINES(...)                                                      \
    static int NAME(read, __VA_ARGS__)(pmc_set * set, uint64_t *values, size_t n) \
    {                                                                             \
        return read_routine(VARIANT(__VA_ARGS__), set, values, n);                \
    }                                                                             \
    static int NAME(start, __VA_ARGS__)(pmc_set * set)                            \
    {                                                                             \
        return start_routine(VARIANT(__VA_ARGS__), set);                          \
    }                                                                             \
    static int NAME(reset, __VA_ARGS__)(pmc_set * set)                            \
    {                                                                             \
        return reset_routine(VARIANT(__VA_ARGS__), set);                          \
    }                                                                             \
    static int NAME(stop, __VA_ARGS__)(pmc_set * set, uint64_t *values, size_t n) \
    {                                                                             \
        return stop_routine(VARIANT(__VA_ARGS__), set, values, n);                \
    }                                                                             \
    static bool NAME(read_deltas, __VA_ARGS__)(pmc_set * set, uint64_t *deltas)   \
    {                                                                             \
        return read_deltas_routine(VARIANT(__VA_ARGS__), set, deltas);            \
    }

#define LIST_ROUTINES(count, pattern, sum, ordered)                                          \
    [count][pattern][sum][ordered] = {                                                       \
        NAME(read, count, pattern, sum, ordered), NAME(start, count, pattern, sum, ordered), \
        NAME(reset, count, pattern, sum, ordered), NAME(stop, count, pattern, sum, ordered), \
        NAME(read_deltas, count, pattern, sum, ordered)},

// clang-format off
#define FOR_EACH_ORDER(apply, ...) apply(__VA_ARGS__, 0) apply(__VA_ARGS__, 1)
#define FOR_EACH_OUTPUT(apply, ...) \
    FOR_EACH_ORDER(apply, __VA_ARGS__, 0) FOR_EACH_ORDER(apply, __VA_ARGS__, 1)
#define FOR_EACH_COUNT(apply, pattern)                                    \
    FOR_EACH_OUTPUT(apply, 1, pattern) FOR_EACH_OUTPUT(apply, 2, pattern) \
    FOR_EACH_OUTPUT(apply, 3, pattern) FOR_EACH_OUTPUT(apply, 4, pattern)
#define FOR_EACH_VARIANT(apply) \
    FOR_EACH_ORDER(apply, 0, 0, 0) FOR_EACH_REGISTER_PATTERN(FOR_EACH_COUNT, apply)
// clang-format on

FOR_EACH_VARIANT(DEFINE_ROUTINES)

const struct fast_path_routines *pmc__fast_path_get_routines(struct variant variant)
{
    static const struct fast_path_routines routines[1 + MAX_SPECIALISED_REGISTERS]
                                                   [REGISTER_PATTERN_COUNT][2][2] = {
                                                       FOR_EACH_VARIANT(LIST_ROUTINES)};

    return &routines[variant.register_count][variant.pattern][variant.is_sum][variant.is_ordered];
}
