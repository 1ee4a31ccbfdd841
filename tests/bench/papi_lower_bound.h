#ifndef PMC_TESTS_BENCH_PAPI_LOWER_BOUND_H
#define PMC_TESTS_BENCH_PAPI_LOWER_BOUND_H

int lower_bound_call(void);
long long lower_bound_ticks(void);
void lower_bound_lock(void);
void lower_bound_unlock(void);
int lower_bound_cpu_time(void);
int lower_bound_read_status(void);
int lower_bound_count_thread(int tid);

#endif
