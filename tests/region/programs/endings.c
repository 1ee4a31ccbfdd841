/* Usage: endings ENDING SEED. Several threads use regions, and at a random moment the process ends
 * in the given way. Each thread's number of finished calls is in the shared file "progress". */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <pmcapi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef USE_MPI
#include <mpi.h>
#endif

enum { WORKER_COUNT = 4, EXIT_STATUS = 7, EXITED_THREAD_CALLS = 5 };

static struct {
    int64_t finished[WORKER_COUNT], finished_at_trigger[WORKER_COUNT];
} *progress;

static const char *ending;
static unsigned seed;
static pthread_t workers[WORKER_COUNT];
static volatile int ending_worker = -1;

static int is_ending(const char *name)
{
    return strcmp(ending, name) == 0;
}

static void end_process(void)
{
    if (is_ending("abort"))
        abort();
    if (is_ending("crash"))
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    /* Only a thread that has used regions has a signal stack. */
    if (is_ending("stack_overflow"))
        pmc_region_begin("overflow");
    while (is_ending("stack_overflow"))
        *(volatile char *)__builtin_alloca(512) = 1;
    if (strstr(ending, "quick_exit"))
        quick_exit(EXIT_STATUS);
    if (is_ending("_exit"))
        _exit(EXIT_STATUS);
    if (is_ending("exec"))
        execl("/bin/sh", "sh", "-c", "exit 7", (char *)NULL);
#ifdef USE_MPI
    if (is_ending("MPI_Abort"))
        MPI_Abort(MPI_COMM_WORLD, EXIT_STATUS);
#endif
    exit(EXIT_STATUS);
}

static void end_from_handler(int signal)
{
    if (signal == SIGTERM)
        end_process();
}

static void *run_short_thread(void *name)
{
    for (int i = 0; i < EXITED_THREAD_CALLS; i++) {
        pmc_region_begin(name);
        pmc_region_end(name);
    }
    return NULL;
}

static void run_and_join_thread(char *name)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run_short_thread, name) == 0)
        pthread_join(thread, NULL);
}

/* Each of these takes locks of the library or of malloc(). */
static void call_random_function(unsigned *state)
{
    struct pmc_region_totals totals;
    unsigned number = (unsigned)rand_r(state);
    char name[32];

    snprintf(name, sizeof name, "name %u", number / 8 % 50);
    if (number % 8 == 0) {
        pmc_region_pause();
        pmc_region_resume();
    } else if (number % 8 == 1) {
        pmc_region_read((const char *[]){"exited"}, 1, PMC_REGION_ALL_THREADS, &totals, NULL, 0);
    } else if (number % 8 == 2) {
        run_short_thread(name);
    } else if (number % 64 == 3) {
        run_and_join_thread("short");
    } else if (number % 512 == 4) {
        pmc_region_write(NULL);
    } else {
        void *volatile memory = malloc(2000 + number % 4096);
        free(memory);
    }
}

/* Worker 0 runs only markers. Each call of worker 1 has exactly one page fault. */
static void *run_worker(void *argument)
{
    static const char *const names[WORKER_COUNT] = {"0", "1", "2", "3"};
    int index = (int)(intptr_t)argument;
    unsigned state = seed + (unsigned)index;
    volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (int64_t calls = 1; ending_worker != index; calls++) {
        if (index == 1)
            madvise((void *)page, 1, MADV_DONTNEED);
        pmc_region_begin(names[index]);
        if (index == 1)
            *page = 1;
        if (index > 1)
            call_random_function(&state);
        pmc_region_end(names[index]);
        __atomic_store_n(&progress->finished[index], calls, __ATOMIC_RELEASE);
    }
    end_process();
    return NULL;
}

static int find_signal(const char *name)
{
    for (int signal = 1; signal < 32; signal++)
        if (strncmp(name, "SIG", 3) == 0 && strcmp(name + 3, sigabbrev_np(signal)) == 0)
            return signal;
    return 0;
}

static void trigger_ending(unsigned *state)
{
    int signal = strstr(ending, "_in_handler") ? SIGTERM : find_signal(ending);
    int target = rand_r(state) % (WORKER_COUNT + 1);

    for (int i = 0; i < WORKER_COUNT; i++)
        progress->finished_at_trigger[i] =
            __atomic_load_n(&progress->finished[i], __ATOMIC_ACQUIRE);
    if (signal && target < WORKER_COUNT)
        pthread_kill(workers[target], signal);
    else if (signal)
        kill(getpid(), signal);
    else if (target < WORKER_COUNT && !is_ending("MPI_Abort"))
        ending_worker = target;
    else
        end_process();
    /* Launchers send a signal to the process and to its group. */
    if (find_signal(ending) && rand_r(state) % 2)
        kill(getpid(), signal);
}

static void run_workers_and_end(void)
{
    int fd = open("progress", O_RDWR | O_CREAT, 0600);
    unsigned state = seed;

    if (ftruncate(fd, sizeof *progress) != 0)
        abort();
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (strstr(ending, "_in_handler"))
        signal(SIGTERM, end_from_handler);
    else if (find_signal(ending))
        signal(find_signal(ending), SIG_DFL);
    run_and_join_thread("exited");
    for (intptr_t i = 0; i < WORKER_COUNT; i++)
        pthread_create(&workers[i], NULL, run_worker, (void *)i);
    usleep((unsigned)rand_r(&state) % (rand_r(&state) % 4 ? 10000 : 500));
    trigger_ending(&state);
}

int main(int argc, char **argv)
{
    int rank = 0;

#ifdef USE_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    if (argc != 3)
        return EXIT_FAILURE;
    ending = argv[1];
    seed = (unsigned)strtoul(argv[2], NULL, 10);
    if (rank == 0)
        run_workers_and_end();
    else
        run_short_thread("other rank");
    for (;;)
        pause();
}
