/* The test program interposes functions of the C library, to inject failures and mock results. */
#ifndef PMC_TESTS_FAULTS_HOOKS_H
#define PMC_TESTS_FAULTS_HOOKS_H

#include "core/helpers.h"

struct hooks {
    long allocations_left; /* the call that takes this to 0 fails */
    long syscalls_left;
    int error; /* with which the system call fails */
    long live_blocks, live_pages;
    long allocations;
    bool cannot_filter; /* hardware events open as task-clock, and only in all modes */
    /* If set, hardware events open as dummies and get these pages in turn. */
    struct perf_event_mmap_page *fake_pages;
};

extern volatile struct hooks hooks;

/* Skips under a sanitizer, which has hooks of its own. */
void skip_unless_hooks(void);

#endif
