/* The one pthread_atfork() handler. Before fork() it takes the registered mutexes in lock order,
 * so the child inherits consistent state and no thread can deadlock against it.
 *
 * An add-on library links its own copy. The copy registers after that of libpmcapi, so fork()
 * takes the add-on's mutexes first, which is also the order of normal calls. */
#ifndef PMC_LIB_UTIL_FORK_H
#define PMC_LIB_UTIL_FORK_H

#include <pthread.h>

/* Outermost first: a thread that holds one of these mutexes takes only later ones. Each belongs to
 * a layer; the components share one rank because they do not call each other. */
enum lock_rank : unsigned char {
    LOCK_RANK_ADD_ON,
    LOCK_RANK_REGIONS,
    LOCK_RANK_SETS,
    LOCK_RANK_COMPONENT,
    LOCK_RANK_TOPOLOGY,
    LOCK_RANK_COUNT,
};

struct fork_handler {
    enum lock_rank rank;
    pthread_mutex_t *mutex;       /* held across fork(); may be null */
    void (*reset_in_child)(void); /* runs after the mutexes are released; may be null */
    void (*prepare)(void);        /* runs in the parent before any mutex is taken; may be null */
    struct fork_handler *next;    /* private */
};

/* Call only from a constructor, as REGISTER_FORK_HANDLER does. */
void pmc__fork_register_handler(struct fork_handler *handler);

/* At file scope, once for each file. The arguments initialise a struct fork_handler. */
#define REGISTER_FORK_HANDLER(...)                                    \
    static struct fork_handler fork_handler;                          \
    [[gnu::constructor(101)]] static void register_fork_handler(void) \
    {                                                                 \
        fork_handler = (struct fork_handler){__VA_ARGS__};            \
        pmc__fork_register_handler(&fork_handler);                    \
    }                                                                 \
    static_assert(true)

#endif
