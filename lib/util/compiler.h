/* Compiler hints and small macros that every layer uses. */
#ifndef PMC_LIB_UTIL_COMPILER_H
#define PMC_LIB_UTIL_COMPILER_H

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE [[gnu::always_inline]] static inline

/* Accessing it is one load relative to the thread pointer, and never calls the dynamic linker. A
 * library loaded with dlopen() gets little of this storage, so keep these variables small. */
#define STATIC_TLS [[gnu::tls_model("initial-exec")]] thread_local

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(array)[0])

/* -1, 0 or 1, for qsort() comparators. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define SANITIZER_ENABLED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))

#endif
