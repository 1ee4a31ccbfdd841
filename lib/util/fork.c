#include "util/fork.h"

static struct fork_handler *handlers; /* sorted by rank */

static void lock_mutexes(void)
{
    for (const struct fork_handler *handler = handlers; handler; handler = handler->next)
        if (handler->prepare)
            handler->prepare();

    for (const struct fork_handler *handler = handlers; handler; handler = handler->next)
        if (handler->mutex)
            pthread_mutex_lock(handler->mutex);
}

static void unlock_mutexes(void)
{
    for (const struct fork_handler *handler = handlers; handler; handler = handler->next)
        if (handler->mutex)
            pthread_mutex_unlock(handler->mutex);
}

/* Lower layers first, so that each handler can call into the layers below it. */
static void reset_layers(const struct fork_handler *handler)
{
    if (!handler)
        return;
    reset_layers(handler->next);
    if (handler->reset_in_child)
        handler->reset_in_child();
}

static void resume_child(void)
{
    unlock_mutexes();
    reset_layers(handlers);
}

void pmc__fork_register_handler(struct fork_handler *handler)
{
    struct fork_handler **link = &handlers;

    if (!handlers)
        pthread_atfork(lock_mutexes, unlock_mutexes, resume_child);
    while (*link && (*link)->rank <= handler->rank)
        link = &(*link)->next;
    handler->next = *link;
    *link = handler;
}
