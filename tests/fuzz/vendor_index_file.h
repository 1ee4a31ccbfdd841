/* Shared by the fuzz targets of the vendor tables. */
#ifndef PMC_TESTS_FUZZ_VENDOR_INDEX_FILE_H
#define PMC_TESTS_FUZZ_VENDOR_INDEX_FILE_H

#include "util/vendor_index.h"

#define FUZZ_CPU_ID "intel-6-55"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Installs the index, resolves each of its events and imports each of its metrics. Returns the
 * error of the import. */
int use_index(const void *contents, size_t size);

#endif
