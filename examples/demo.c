/* Measures a loop with whichever of these events this machine can count. */
#include <inttypes.h>
#include <pmcapi.h>
#include <stdio.h>
#include <stdlib.h>

enum { EVENT_COUNT = 5, ELEMENT_COUNT = 10000000, READ_COUNT = 200000 };

static const char *const events[EVENT_COUNT] = {"task-clock", "page-faults", "context-switches",
                                                "instructions", "cycles"};

static void exit_on_error(int result)
{
    if (result < 0) {
        fprintf(stderr, "demo: %s\n", pmc_last_error());
        exit(EXIT_FAILURE);
    }
}

static void fill_array(volatile double *numbers)
{
    for (int i = 0; i < ELEMENT_COUNT; i++)
        numbers[i] = 1.0 / (i + 1);
}

static void measure_loop(double *numbers)
{
    pmc_set *set;
    struct pmc_value values[EVENT_COUNT];

    exit_on_error(pmc_set_create(&set, NULL));
    for (int i = 0; i < EVENT_COUNT; i++)
        if (pmc_set_add(set, events[i]) < 0)
            printf("Not available: %s\n", pmc_last_error());

    exit_on_error(pmc_set_start(set));
    fill_array(numbers);
    int result = pmc_set_stop(set, NULL, 0);
    exit_on_error(result == PMC_ESHARED || result == PMC_ENOTCOUNTED ? 0 : result);

    pmc_set_read_detail(set, values, EVENT_COUNT); /* each value has its own status */
    printf("\nFilling a new array with %d numbers took:\n", ELEMENT_COUNT);
    for (size_t i = 0; i < pmc_set_size(set); i++) {
        const struct pmc_event_info *event = pmc_set_event(set, i);
        if (values[i].status == PMC_NOT_COUNTED)
            printf("  %-18s %12s\n", event->name, "not counted");
        else
            printf("  %-18s %12" PRIu64 " %-6s %s, from %s\n", event->name, values[i].value,
                   event->unit, pmc_status_name(values[i].status), values[i].source);
    }
    pmc_set_destroy(set);
}

static void measure_read(void)
{
    pmc_set *set;
    uint64_t ns;

    exit_on_error(pmc_set_create(&set, NULL));
    exit_on_error(pmc_set_add(set, "task-clock"));
    exit_on_error(pmc_set_start(set));
    for (int i = 0; i < READ_COUNT; i++)
        exit_on_error(pmc_set_read(set, &ns, 1));
    printf("\nOne read of task-clock costs %.0f ns here.\n", (double)ns / (double)READ_COUNT);
    pmc_set_destroy(set);
}

int main(void)
{
    double *numbers = malloc(ELEMENT_COUNT * sizeof *numbers);

    if (!numbers)
        return EXIT_FAILURE;
    measure_loop(numbers);
    measure_read();
    free(numbers);
    return EXIT_SUCCESS;
}
