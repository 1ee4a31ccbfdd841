/* The descriptions of the machine and of the process in the PAPI interface. Include papi.h instead.
 */
#ifndef PMCAPI_PAPI_MACHINE_H
#define PMCAPI_PAPI_MACHINE_H

/* ---- Caches ---- */

#define PAPI_MAX_MEM_HIERARCHY_LEVELS 4
#define PAPI_MH_MAX_LEVELS 6

/* A `type` packs several fields. Only the first is ever filled in. */
#define PAPI_MH_CACHE_TYPE(type) ((type) & 0xf)
#define PAPI_MH_TYPE_EMPTY 0
#define PAPI_MH_TYPE_INST 1
#define PAPI_MH_TYPE_DATA 2
#define PAPI_MH_TYPE_UNIFIED 3
#define PAPI_MH_TYPE_VECTOR 4
#define PAPI_MH_TYPE_TRACE 8

#define PAPI_MH_CACHE_WRITE_POLICY(type) ((type) & 0xf0)
#define PAPI_MH_TYPE_WT 0
#define PAPI_MH_TYPE_WB 0x10

#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) ((type) & 0xf00)
#define PAPI_MH_TYPE_UNKNOWN 0
#define PAPI_MH_TYPE_LRU 0x100
#define PAPI_MH_TYPE_PSEUDO_LRU 0x200
#define PAPI_MH_TYPE_FIFO 0x400

#define PAPI_MH_TYPE_TLB 0x1000
#define PAPI_MH_TYPE_PREF 0x2000

#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) ((type) & 0xf0000)
#define PAPI_MH_TYPE_RD_ALLOC 0x10000
#define PAPI_MH_TYPE_WR_ALLOC 0x20000
#define PAPI_MH_TYPE_RW_ALLOC 0x40000

typedef struct {
    int type, num_entries, page_size, associativity;
} PAPI_mh_tlb_info_t;

typedef struct {
    int type;
    int size, line_size; /* bytes */
    int num_lines, associativity;
} PAPI_mh_cache_info_t;

typedef struct {
    PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS]; /* always empty */
    PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;

typedef struct {
    int levels;
    PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;

/* ---- Processors ---- */

#define PAPI_VENDOR_UNKNOWN 0
#define PAPI_VENDOR_INTEL 1
#define PAPI_VENDOR_AMD 2
#define PAPI_VENDOR_IBM 3
#define PAPI_VENDOR_CRAY 4
#define PAPI_VENDOR_SUN 5
#define PAPI_VENDOR_FREESCALE 6
#define PAPI_VENDOR_ARM 7
#define PAPI_VENDOR_MIPS 8

/* An Arm CPU reports the implementer field of its ID register. */
#define PAPI_VENDOR_ARM_ARM 0x41
#define PAPI_VENDOR_ARM_BROADCOM 0x42
#define PAPI_VENDOR_ARM_CAVIUM 0x43
#define PAPI_VENDOR_ARM_FUJITSU 0x46
#define PAPI_VENDOR_ARM_HISILICON 0x48
#define PAPI_VENDOR_ARM_APM 0x50
#define PAPI_VENDOR_ARM_QUALCOMM 0x51

typedef struct {
    int ncpu;    /* in one NUMA node */
    int threads; /* in one core */
    int cores;   /* in one socket */
    int sockets, nnodes, totalcpus;
    int vendor;
    char vendor_string[PAPI_MAX_STR_LEN];
    int model;
    char model_string[PAPI_MAX_STR_LEN];
    float revision;
    int cpuid_family, cpuid_model, cpuid_stepping;
    int cpu_max_mhz, cpu_min_mhz; /* the rate of PAPI_get_real_cyc if the kernel has no value */
    PAPI_mh_info_t mem_hierarchy;
    int virtualized;
    char virtual_vendor_string[PAPI_MAX_STR_LEN];
    char virtual_vendor_version[PAPI_MAX_STR_LEN];
    float mhz; /* these two repeat cpu_max_mhz */
    int clock_mhz;
    int reserved[8];
} PAPI_hw_info_t;

/* Owned by the library; NULL before PAPI_library_init. */
const PAPI_hw_info_t *PAPI_get_hardware_info(void);

/* ---- The process ---- */

typedef struct {
    char name[PAPI_HUGE_STR_LEN];
    vptr_t text_start, text_end;
    vptr_t data_start, data_end;
    vptr_t bss_start, bss_end;
} PAPI_address_map_t;

typedef struct {
    char fullname[PAPI_HUGE_STR_LEN];
    PAPI_address_map_t address_info;
} PAPI_exe_info_t;

typedef struct {
    PAPI_address_map_t *map;
    int count;
} PAPI_shlib_info_t;

/* All sizes are in KiB, except pagesize, which is in bytes. */
typedef struct {
    long long peak, size, resident, high_water_mark, shared, text;
    long long library, heap, locked, stack, pagesize, pte;
} PAPI_dmem_info_t;

/* The same fields as subscripts of a Fortran array. */
#define PAPIF_DMEM_VMPEAK 1
#define PAPIF_DMEM_VMSIZE 2
#define PAPIF_DMEM_RESIDENT 3
#define PAPIF_DMEM_HIGH_WATER 4
#define PAPIF_DMEM_SHARED 5
#define PAPIF_DMEM_TEXT 6
#define PAPIF_DMEM_LIBRARY 7
#define PAPIF_DMEM_HEAP 8
#define PAPIF_DMEM_LOCKED 9
#define PAPIF_DMEM_STACK 10
#define PAPIF_DMEM_PAGESIZE 11
#define PAPIF_DMEM_PTE 12
#define PAPIF_DMEM_MAXVAL 12

const PAPI_exe_info_t *PAPI_get_executable_info(void);

/* The currently loaded libraries. The result is valid until a later call finds a different list. */
const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void);

int PAPI_get_dmem_info(PAPI_dmem_info_t *memory);

#endif
