/* Sequence counters: one writer updates data in place, and readers detect a concurrent update and
 * retry. Neither side blocks, so both may run in signal handlers.
 *
 *     writer                                  reader
 *     seqcount_write_begin(&seq, busy);       start = seqcount_read_begin(&seq);
 *     WRITE_ONCE(data, ...);                  copy = READ_ONCE(data);
 *     seqcount_write_end(&seq, next);         if (seqcount_read_end(&seq) != start) retry;
 *
 * The writer chooses the values, so the low bits can also encode the state of the object.
 *
 * All other atomic operations in the project use the __atomic builtins on ordinary objects, which,
 * unlike <stdatomic.h>, also apply to pages that the kernel maps. */
#ifndef PMC_LIB_UTIL_SEQLOCK_H
#define PMC_LIB_UTIL_SEQLOCK_H

typedef unsigned long seqcount_t;

/* Orders memory accesses against signal handlers, and against the kernel on the same CPU. */
#define compiler_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* READ_ONCE and WRITE_ONCE access data that another thread may access concurrently. They are
 * volatile accesses, which compile to fewer instructions than relaxed atomics. READ_FENCED and
 * WRITE_FENCED are for accesses that already have a barrier on both sides.
 * ThreadSanitizer does not model fences, so there the accesses themselves carry the ordering. */
#if __has_feature(thread_sanitizer)
#define thread_fence __atomic_signal_fence
#define READ_ONCE(object) __atomic_load_n(&(object), __ATOMIC_ACQUIRE)
#define WRITE_ONCE(object, value) __atomic_store_n(&(object), (value), __ATOMIC_RELEASE)
#define READ_FENCED READ_ONCE
#define WRITE_FENCED WRITE_ONCE
#else
#define thread_fence __atomic_thread_fence
#define READ_ONCE(object) (*(const volatile typeof(object) *)&(object))
#define WRITE_ONCE(object, value) (*(volatile typeof(object) *)&(object) = (value))
#define READ_FENCED(object) (object)
#define WRITE_FENCED(object, value) ((object) = (value))
#endif

/* A counter read is not ordered with the surrounding instructions, so without this it could run
 * before earlier loads have completed. */
static inline void wait_for_earlier_instructions(void)
{
#if defined(__x86_64__)
    __asm__ volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#elif defined(__powerpc64__)
    __asm__ volatile("isync" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/* A reader that sees any later write to the data also sees `value`. */
static inline void seqcount_write_begin(seqcount_t *seqcount, seqcount_t value)
{
    WRITE_ONCE(*seqcount, value);
    thread_fence(__ATOMIC_RELEASE);
}

/* A reader that sees `value` also sees all earlier writes to the data. */
static inline void seqcount_write_end(seqcount_t *seqcount, seqcount_t value)
{
    __atomic_store_n(seqcount, value, __ATOMIC_RELEASE);
}

static inline seqcount_t seqcount_read_begin(const seqcount_t *seqcount)
{
    return __atomic_load_n(seqcount, __ATOMIC_ACQUIRE);
}

/* Returns the current value. If it equals that of seqcount_read_begin(), the copy is consistent. */
static inline seqcount_t seqcount_read_end(const seqcount_t *seqcount)
{
    thread_fence(__ATOMIC_ACQUIRE);
    return READ_ONCE(*seqcount);
}

#endif
