/* The description of the first CPU in /proc/cpuinfo. */
#ifndef PMC_LIB_TOPOLOGY_CPUINFO_H
#define PMC_LIB_TOPOLOGY_CPUINFO_H

enum { CPU_STRING_SIZE = 128 };

/* A field that the file lacks is "" or 0. */
struct cpuinfo {
    char vendor[CPU_STRING_SIZE];
    char name[CPU_STRING_SIZE];
    unsigned family, model, stepping, mhz;
    bool is_virtual;
};

void pmc__cpuinfo_read(struct cpuinfo *cpu);

#endif
