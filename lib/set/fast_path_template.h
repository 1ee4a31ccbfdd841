/* The fast path's routines, as inline functions of a constant `variant`. Each returns false on any
 * mismatch, and the caller then takes the slow path, which refreshes the table. */
#ifndef PMC_LIB_SET_FAST_PATH_TEMPLATE_H
#define PMC_LIB_SET_FAST_PATH_TEMPLATE_H

#include "set/set.h"
#include "set/thread.h"
#include "util/compiler.h"

/* One comparison of this with `key` checks the thread, the process, reentrancy, and that the fast
 * path is valid. */
ALWAYS_INLINE uint64_t get_caller_key(const struct fast_path *fast_path, uint64_t thread_key)
{
    return thread_key + READ_FENCED(*fast_path->process);
}

/* The same for `read_key`, `reset_key` and `start_key`, which also check the epoch. */
ALWAYS_INLINE uint64_t get_call_key(const struct fast_path *fast_path, uint64_t thread_key)
{
    return get_caller_key(fast_path, thread_key) + READ_FENCED(fast_path->epoch);
}

/* Keeps the compiler from merging two conditions into branch-free code, which is longer. */
#define THEN(condition)       \
    ({                        \
        __asm__ volatile(""); \
        likely(condition);    \
    })

/* The nanoseconds since the refresh. Returns false once the tick conversion has expired. */
ALWAYS_INLINE bool get_elapsed_ns(const struct fast_path *fast_path, uint64_t ticks,
                                  uint64_t *elapsed_ns)
{
    uint64_t elapsed_ticks = ticks - fast_path->conversion.at.ticks;

    *elapsed_ns = elapsed_ticks * fast_path->conversion.scale >> TICK_SCALE_BITS;
    return likely(elapsed_ticks <= fast_path->conversion.valid_ticks);
}

ALWAYS_INLINE void order_if_requested(struct variant variant)
{
    if (variant.is_ordered)
        wait_for_earlier_instructions();
}

/* One pass over the entries. */
struct pass {
    struct fast_path *fast_path;
    enum : unsigned char {
        PASS_BASELINE = STORED_BASELINE,
        PASS_FINAL = STORED_FINAL,
        PASS_READ,
        PASS_DELTAS
    } kind;
    uint64_t ticks; /* read once before the pass, except in PASS_READ */
};

ALWAYS_INLINE bool read_clock(struct pass pass, const struct fast_path_entry *entry,
                              uint64_t *delta)
{
    if (!get_elapsed_ns(pass.fast_path, pass.kind == PASS_READ ? pmc_ticks_register() : pass.ticks,
                        delta) ||
        unlikely(read_mmap_seqcount(entry->seqcount) != entry->expected_seqcount))
        return false;
    pass.fast_path->last_elapsed_ns = *delta;
    return true;
}

/* Obtains and validates the delta of any entry, and stores it if the pass takes a stored reading.
 */
ALWAYS_INLINE bool read_entry(struct pass pass, struct fast_path_entry *entry, uint32_t *flags,
                              uint64_t *delta)
{
    const uint32_t *seqcount = entry->seqcount;

    uint32_t expected = entry->expected_seqcount;
    bool stores = pass.kind == PASS_BASELINE || pass.kind == PASS_FINAL;

    bool valid = true;

    *flags = entry->flags;
    *delta = 0;
    if (*flags & ENTRY_IS_CONSTANT) {
        valid = read_mmap_seqcount(seqcount) == expected;
    } else if (stores && unlikely(*flags & ENTRY_IS_DUPLICATE)) {
        /* A reading has one count for each counter, so a duplicate reuses it. */
        *delta = entry->first->stored_deltas[pass.kind];
    } else if (*flags & ENTRY_IS_CLOCK) {
        valid = read_clock(pass, entry, delta);
    } else if (likely(valid = read_mmap_seqcount(seqcount) == expected)) {
        *delta = read_register(entry->reg, *flags);
        valid = read_mmap_seqcount(seqcount) == expected;
    } else if (*flags & ENTRY_IS_MEMORY) {
        *delta = *(const volatile uint64_t *)entry->reg;
        valid = read_mmap_seqcount(seqcount) + 1 == expected;
    }
    if (stores)
        WRITE_FENCED(entry->stored_deltas[pass.kind], *delta);
    return likely(valid);
}

/* arm64 has spare registers, and loads and stores adjacent words in pairs. x86-64 has neither, but
 * takes operands from memory. */
#ifdef __aarch64__
#define BATCHES_ACCESSES true
#else
#define BATCHES_ACCESSES false
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): `i` is a declarator
#define FOR_EACH_REGISTER(i, condition)                                                          \
    _Pragma("GCC unroll 4") for (unsigned i = 0; i < ((condition) ? variant.register_count : 0); \
                                 i++)
// NOLINTEND(bugprone-macro-parentheses)

/* The pass of a specialised variant, in straight-line code. `output` receives the values or, for
 * PASS_DELTAS, the deltas; they are undefined after a failure.
 *
 * The first sequence counter is checked beforehand, because a register that the thread has lost may
 * trap. Afterwards one comparison checks them all: they only increase, so their sum is unchanged
 * only if each of them is. */
ALWAYS_INLINE bool read_registers(struct variant variant, struct pass pass,
                                  uint64_t *restrict output)
{
    struct fast_path_entry *entry = pass.fast_path->entries;
    const struct expected_seqcounts *expected = &pass.fast_path->expected[variant.pattern];
    const volatile uint32_t *seqcounts[MAX_SPECIALISED_REGISTERS] = {entry->seqcount};
    uint64_t operands[MAX_SPECIALISED_REGISTERS]; /* the offsets, or the weights of a sum */
    uint64_t results[MAX_SPECIALISED_REGISTERS];
    uint32_t expected_first = expected->first;
    [[maybe_unused]] uint32_t expected_sum = expected->sum;
    bool has_values = pass.kind == PASS_READ || pass.kind == PASS_FINAL;
    bool has_results = pass.kind == PASS_DELTAS || (has_values && !variant.is_sum);
    uint64_t total = 0;
    uint32_t seqcount_sum = 0;

    FOR_EACH_REGISTER (i, BATCHES_ACCESSES) {
        seqcounts[i] = entry[i].seqcount;
        operands[i] = variant.is_sum ? entry[i].weight : entry[i].offset;
    }
    if (unlikely(*seqcounts[0] != expected_first))
        return false;
    order_if_requested(variant);
    FOR_EACH_REGISTER (i, true) {
        uint64_t delta = read_pattern_register(variant.pattern, i, &entry[i].reg);
        seqcount_sum += *(BATCHES_ACCESSES || (i == 0 && pass.kind != PASS_FINAL && !variant.is_sum)
                              ? seqcounts[i]
                              : entry[i].seqcount);
        if (pass.kind == PASS_BASELINE || pass.kind == PASS_FINAL)
            WRITE_FENCED(entry[i].stored_deltas[pass.kind], delta);
        if (variant.is_sum && pass.kind != PASS_DELTAS) {
            total += BATCHES_ACCESSES ? (uint64_t)((int64_t)delta * (int32_t)operands[i])
                                      : delta * entry[i].weight;
            /* Otherwise GCC delays the products, and runs out of registers. */
            __asm__ volatile("" : "+r"(total));
        } else if (pass.kind == PASS_BASELINE)
            entry[i].offset = -delta;
        if (has_values)
            delta += BATCHES_ACCESSES ? operands[i] : entry[i].offset;
        if (has_results)
            (BATCHES_ACCESSES ? results : output)[i] = delta;
    }
    FOR_EACH_REGISTER (i, BATCHES_ACCESSES && has_results)
        output[i] = results[i];
    if (variant.is_sum && pass.kind == PASS_BASELINE)
        entry->offset = -total;
    if (variant.is_sum && has_values && (int64_t)(*output = total + entry->offset) < 0)
        return false;
    return likely(seqcount_sum == (!BATCHES_ACCESSES             ? expected->sum
                                   : variant.register_count == 1 ? expected_first
                                                                 : expected_sum));
}

/* Also returns false for a negative sum, which is not exact. */
ALWAYS_INLINE bool write_general_values(struct pass pass, uint64_t *values)
{
    struct fast_path_entry *entry = pass.fast_path->entries;
    uint32_t flags;
    uint64_t delta;

    do {
        if (!read_entry(pass, entry, &flags, &delta))
            return false;
        uint64_t value = delta * entry->weight + entry->offset;
        entry++;
        if (unlikely(flags & ENTRY_CONTINUES_SUM)) {
            do {
                if (!read_entry(pass, entry, &flags, &delta))
                    return false;
                value += delta * entry->weight + entry->offset;
            } while (entry++, flags & ENTRY_CONTINUES_SUM);
            if ((int64_t)value < 0)
                return false;
        }
        *values++ = value;
    } while (!(flags & ENTRY_ENDS_VALUES));

    while (pass.kind == PASS_FINAL && unlikely(!(flags & ENTRY_IS_LAST)))
        if (!read_entry(pass, entry++, &flags, &delta))
            return false;
    return true;
}

ALWAYS_INLINE size_t get_value_count(struct variant variant, const pmc_set *set)
{
    return !variant.register_count ? set->size : variant.is_sum ? 1 : variant.register_count;
}

/* Writes the values. Unless `final_ticks` is null, it also takes the final reading, and writes that
 * reading's ticks there. The caller must check them against the deadline. */
ALWAYS_INLINE bool write_values(struct variant variant, pmc_set *set, uint64_t *values,
                                uint64_t *final_ticks)
{
    bool is_final = final_ticks != nullptr;
    struct pass pass = {&set->fast_path, is_final ? PASS_FINAL : PASS_READ};

    if (!variant.register_count) {
        order_if_requested(variant);
        pass.ticks = is_final ? pmc_ticks_register() : 0;
        if (!write_general_values(pass, values))
            return false;
    } else {
        if (!read_registers(variant, pass, values))
            return false;
        pass.ticks = is_final ? pmc_ticks_register() : 0;
    }
    if (is_final)
        WRITE_FENCED(set->stored[STORED_FINAL].reading.ticks, *final_ticks = pass.ticks);
    return true;
}

/* Goes from `phase` to PHASE_RUNNING. Takes the baseline, whose ticks must not be past `deadline`.
 * If it fails after it has begun, the phase is PHASE_ZERO, from which the slow path continues. */
ALWAYS_INLINE bool take_baseline(struct variant variant, pmc_set *set, uint64_t call_key,
                                 enum phase phase, uint64_t deadline)
{
    struct fast_path *fast_path = &set->fast_path;
    struct fast_path_entry *entry = fast_path->entries;
    seqcount_t epoch = READ_FENCED(fast_path->epoch);
    seqcount_t step = get_next_epoch(phase, PHASE_RUNNING) - phase;

    if (!variant.register_count)
        order_if_requested(variant);
    uint64_t ticks = pmc_ticks_register();
    if (unlikely(ticks > deadline))
        return false;
    seqcount_write_begin(&fast_path->epoch, epoch + step - 1); /* PHASE_ZERO */
    WRITE_FENCED(fast_path->read_key, call_key + step);
    WRITE_FENCED(fast_path->reset_key, call_key + step);
    WRITE_FENCED(set->stored[STORED_BASELINE].reading.ticks, ticks);

    if (!variant.register_count) {
        uint32_t flags;
        uint64_t delta;
        do {
            if (!read_entry((struct pass){fast_path, PASS_BASELINE, ticks}, entry, &flags, &delta))
                return false;
            entry->offset = -(delta * entry->weight);
        } while (entry++, !(flags & ENTRY_IS_LAST));
        /* A signal handler may have selected a specialised variant since the call began. */
        gather_offsets(fast_path);
    } else if (!read_registers(variant, (struct pass){fast_path, PASS_BASELINE}, nullptr)) {
        return false;
    }
    seqcount_write_end(&fast_path->epoch, epoch + step);
    return true;
}

/* Writes the ticks, and then the delta of each raw count. */
ALWAYS_INLINE bool take_deltas(struct variant variant, struct fast_path *fast_path,
                               uint64_t *output)
{
    struct fast_path_entry *entry = fast_path->entries;

    if (variant.register_count) {
        return read_registers(variant, (struct pass){fast_path, PASS_DELTAS}, output + 1) &&
               likely((output[0] = pmc_ticks_register()) <= fast_path->deadline);
    }
    order_if_requested(variant);
    struct pass pass = {fast_path, PASS_DELTAS, output[0] = pmc_ticks_register()};
    uint32_t flags;
    uint64_t delta;
    do {
        if (!read_entry(pass, entry, &flags, &delta))
            return false;
        if (likely(!(flags & ENTRY_IS_DUPLICATE)))
            output[1 + entry->index] = delta;
    } while (entry++, !(flags & ENTRY_IS_LAST));
    return likely(pass.ticks <= fast_path->deadline);
}

/* The routines of struct fast_path_routines. */

ALWAYS_INLINE int read_routine(struct variant variant, pmc_set *set, uint64_t *values, size_t n)
{
    uint64_t key = enter_call();

    if (likely(get_call_key(&set->fast_path, key) == READ_FENCED(set->fast_path.read_key)) &&
        likely(n >= get_value_count(variant, set)) && THEN(values)) {
        if (likely(write_values(variant, set, values, nullptr))) {
            leave_call(key);
            return 0;
        }
        n = SIZE_MAX; /* already checked; this frees its register */
    }
    leave_call(key);
    return pmc__set_read_slow_path(set, values, n);
}

ALWAYS_INLINE int start_routine(struct variant variant, pmc_set *set)
{
    uint64_t key = enter_call();
    uint64_t call_key = get_call_key(&set->fast_path, key);

    if (likely(call_key == READ_FENCED(set->fast_path.start_key))) {
        if (likely(take_baseline(variant, set, call_key, PHASE_STOPPED,
                                 set->stored[STORED_FINAL].reading.ticks +
                                     set->fast_path.max_gap_ticks))) {
            leave_call(key);
            return 0;
        }
    }
    leave_call(key);
    return pmc__set_start_slow_path(set);
}

ALWAYS_INLINE int reset_routine(struct variant variant, pmc_set *set)
{
    uint64_t key = enter_call();
    uint64_t call_key = get_call_key(&set->fast_path, key);
    bool done = likely(call_key == READ_FENCED(set->fast_path.reset_key)) &&
                take_baseline(variant, set, call_key, PHASE_RUNNING, set->fast_path.deadline);

    leave_call(key);
    return likely(done) ? 0 : pmc__set_restart_slow_path(set, nullptr);
}

ALWAYS_INLINE int stop_routine(struct variant variant, pmc_set *set, uint64_t *values, size_t n)
{
    struct fast_path *fast_path = &set->fast_path;
    uint64_t key = enter_call();
    uint64_t call_key = get_call_key(fast_path, key);
    [[maybe_unused]] seqcount_t epoch = READ_FENCED(fast_path->epoch); /* if BATCHES_ACCESSES */

    if (likely(call_key == READ_FENCED(fast_path->reset_key)) &&
        likely(n >= get_value_count(variant, set))) {
        uint64_t ticks;
        if (likely(write_values(variant, set, values, &ticks))) {
            if (unlikely(ticks > fast_path->stop_deadline)) {
                leave_call(key);
                return pmc__set_finish_fast_stop(set, values);
            }
            WRITE_FENCED(fast_path->start_key, call_key + 1);
            seqcount_write_end(&fast_path->epoch,
                               (BATCHES_ACCESSES ? epoch : READ_ONCE(fast_path->epoch)) +
                                   1); /* PHASE_STOPPED */
            leave_call(key);
            return 0;
        }
        n = SIZE_MAX;
    }
    leave_call(key);
    return pmc__set_stop_slow_path(set, values, n);
}

ALWAYS_INLINE bool read_deltas_routine(struct variant variant, pmc_set *set, uint64_t *deltas)
{
    uint64_t key = enter_call();
    bool done = likely(get_caller_key(&set->fast_path, key) == READ_FENCED(set->fast_path.key)) &&
                take_deltas(variant, &set->fast_path, deltas);

    leave_call(key);
    return done;
}

#endif
