/* PAPI_ipc() and the other rate functions. Each thread has one set, which every call reads and then
 * resets. */
#include "addons/papi/event.h"
#include "addons/papi/thread.h"

enum { EVENTS, CYCLES, REFERENCE_CYCLES, MAX_VALUES };

struct interval {
    uint64_t counts[MAX_VALUES];
    uint64_t wall_ns, cpu_ns;
};

static void stop_rate(struct rate *rate)
{
    pmc_set_destroy(rate->counters);
    *rate = (struct rate){};
}

static int start_rate(struct rate *rate, enum rate_kind kind, int code)
{
    const struct event *event = pmc__papi_find_code(code);

    if (!event)
        return pmc__papi_failf(PAPI_ENOEVNT, "no event has code %#x", (unsigned)code);
    struct translation translation;
    const char *reason = pmc__papi_translate_name(event->name, &translation);
    if (reason || translation.scale != 1)
        return pmc__papi_fail(PAPI_ENOEVNT, reason ?: "the event's unit is not valid for a rate");
    stop_rate(rate);
    int error = pmc_set_create(&rate->counters, nullptr);
    if (!error)
        error = pmc_set_add(rate->counters, translation.name);
    if (!error && kind != PER_SECOND)
        error = pmc_set_add(rate->counters, "cycles");
    if (!error && kind == PER_CYCLE_WITH_REFERENCE)
        pmc_set_add(rate->counters, "ref-cycles"); /* not every CPU has it */
    rate->wall_ns = pmc_wall_ns();
    rate->cpu_ns = pmc_thread_cpu_ns();
    if (!error)
        error = pmc_set_start(rate->counters);
    if (error) {
        stop_rate(rate);
        return pmc__papi_fail_pmc(error);
    }
    rate->kind = kind;
    rate->code = code;
    return PAPI_OK;
}

static int read_interval(enum rate_kind kind, int code, struct interval *interval)
{
    if (!pmc__papi_is_initialized())
        PAPI_library_init(PAPI_VER_CURRENT);

    struct thread *thread = pmc__papi_get_thread();
    if (!thread)
        return pmc__papi_fail(PAPI_ENOMEM, nullptr);

    struct rate *rate = &thread->rate;
    if (rate->kind != kind || rate->code != code)
        return start_rate(rate, kind, code);

    if (pmc_set_size(rate->counters) <= REFERENCE_CYCLES)
        interval->counts[REFERENCE_CYCLES] = PMC_NO_VALUE;
    int error = pmc_set_accumulate(rate->counters, interval->counts, MAX_VALUES);
    interval->wall_ns = pmc_wall_ns() - rate->wall_ns;
    interval->cpu_ns = pmc_thread_cpu_ns() - rate->cpu_ns;
    rate->wall_ns += interval->wall_ns;
    rate->cpu_ns += interval->cpu_ns;
    return error ? pmc__papi_fail_pmc(error) : PAPI_OK;
}

static float divide_or_zero(uint64_t dividend, double divisor)
{
    return divisor > 0 ? (float)((double)dividend / divisor) : 0;
}

/* The caller zeroes *interval. */
static int measure_rate(enum rate_kind kind, int code, struct interval *interval, float *wall_s,
                        float *cpu_s, long long *events, float *rate)
{

    if (!wall_s || !cpu_s || !events || !rate)
        return pmc__papi_fail(PAPI_EINVAL, "an output argument of the rate function is NULL");

    int error = read_interval(kind, code, interval);
    double cpu_us = (double)interval->cpu_ns / 1e3;
    *wall_s = divide_or_zero(interval->wall_ns, 1e9);
    *cpu_s = divide_or_zero(interval->cpu_ns, 1e9);
    *events = (long long)interval->counts[EVENTS];
    if (interval->counts[EVENTS] == PMC_NO_VALUE || interval->counts[CYCLES] == PMC_NO_VALUE)
        *rate = -1;
    else
        *rate = divide_or_zero(interval->counts[EVENTS],
                               kind == PER_SECOND ? cpu_us : (double)interval->counts[CYCLES]);
    return error;
}

int PAPI_flips_rate(int code, float *wall_s, float *cpu_s, long long *instructions, float *mflips)
{
    if (code != PAPI_FP_INS && code != PAPI_VEC_SP && code != PAPI_VEC_DP)
        return pmc__papi_fail(PAPI_ENOEVNT,
                              "'code' must be PAPI_FP_INS, PAPI_VEC_SP or PAPI_VEC_DP");
    return measure_rate(PER_SECOND, code, &(struct interval){}, wall_s, cpu_s, instructions,
                        mflips);
}

int PAPI_flops_rate(int code, float *wall_s, float *cpu_s, long long *operations, float *mflops)
{
    if (code != PAPI_FP_OPS && code != PAPI_SP_OPS && code != PAPI_DP_OPS)
        return pmc__papi_fail(PAPI_ENOEVNT,
                              "'code' must be PAPI_FP_OPS, PAPI_SP_OPS or PAPI_DP_OPS");
    return measure_rate(PER_SECOND, code, &(struct interval){}, wall_s, cpu_s, operations, mflops);
}

int PAPI_ipc(float *wall_s, float *cpu_s, long long *instructions, float *ipc)
{
    return measure_rate(PER_CYCLE, PAPI_TOT_INS, &(struct interval){}, wall_s, cpu_s, instructions,
                        ipc);
}

int PAPI_epc(int code, float *wall_s, float *cpu_s, long long *reference_cycles, long long *cycles,
             long long *events, float *epc)
{
    struct interval interval = {};

    if (!reference_cycles || !cycles)
        return pmc__papi_fail(PAPI_EINVAL, "PAPI_epc: 'reference_cycles' or 'cycles' is NULL");

    int error = measure_rate(PER_CYCLE_WITH_REFERENCE, code ? code : PAPI_TOT_INS, &interval,
                             wall_s, cpu_s, events, epc);
    *reference_cycles = (long long)interval.counts[REFERENCE_CYCLES];
    *cycles = (long long)interval.counts[CYCLES];
    return error;
}

int PAPI_rate_stop(void)
{
    struct thread *thread = pmc__papi_is_initialized() ? pmc__papi_get_thread() : nullptr;

    if (!thread || thread->rate.kind == NO_RATE)
        return pmc__papi_record_error(PAPI_ENOEVNT, "this thread has not called a rate function");
    stop_rate(&thread->rate);
    return PAPI_OK;
}
