#include "nvml/devices.h"

#include "util/error.h"
#include "util/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct gpu gpus[MAX_GPUS];
static size_t gpu_count;

/* A GPU that this process may not open is not visible to CUDA either. */
static void add_gpu(unsigned nvml_index)
{
    struct gpu *gpu = &gpus[gpu_count];

    if (CALL_NVML(nvmlDeviceGetHandleByIndex_v2, nvml_index, &gpu->handle) != NVML_SUCCESS)
        return;
    if (CALL_NVML(nvmlDeviceGetMinorNumber, gpu->handle, &gpu->number) != NVML_SUCCESS)
        gpu->number = nvml_index;
    CALL_NVML(nvmlDeviceGetUUID, gpu->handle, gpu->uuid, sizeof gpu->uuid);
    CALL_NVML(nvmlDeviceGetName, gpu->handle, gpu->model, sizeof gpu->model);
    gpu->index = gpu_count++;
}

static int initialize_once(const char *event_name)
{
    static bool is_initialized;
    unsigned count = 0;

    if (is_initialized)
        return 0;
    int error = pmc__nvml_load(event_name);
    if (error)
        return error;
    int result = CALL_NVML(nvmlInit_v2) ?: CALL_NVML(nvmlDeviceGetCount_v2, &count);
    if (result != NVML_SUCCESS)
        return pmc__nvml_fail(result, event_name, "initialise");
    if (count > MAX_GPUS)
        return pmc__fail(PMC_ELIMIT, "%s: the host has %u GPUs, and the limit is %d", event_name,
                         count, MAX_GPUS);
    for (unsigned i = 0; i < count; i++)
        add_gpu(i);
    is_initialized = true;
    return 0;
}

/* Whether CUDA numbers the GPUs as NVML does, by PCI address. */
static bool has_pci_order(void)
{
    const char *order = getenv("CUDA_DEVICE_ORDER");

    for (size_t i = 1; i < gpu_count; i++)
        if (strcmp(gpus[i].model, gpus->model) != 0)
            return order && strcmp(order, "PCI_BUS_ID") == 0;
    return true;
}

/* Returns null unless exactly one GPU matches. */
static const struct gpu *find_by_uuid_prefix(const char *prefix)
{
    const struct gpu *found = nullptr;

    for (size_t i = 0; i < gpu_count; i++) {
        if (strncasecmp(gpus[i].uuid, prefix, strlen(prefix)) != 0)
            continue;
        if (found)
            return nullptr;
        found = &gpus[i];
    }
    return found;
}

static const struct gpu *find_parent_of_instance(const char *mig_uuid)
{
    nvml_device instance, parent;
    char uuid[NVML_STRING_SIZE];

    if (CALL_NVML(nvmlDeviceGetHandleByUUID, mig_uuid, &instance) ||
        CALL_NVML(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, instance, &parent) ||
        CALL_NVML(nvmlDeviceGetUUID, parent, uuid, sizeof uuid))
        return nullptr;
    return find_by_uuid_prefix(uuid);
}

static void append_once(struct gpu_list *list, const struct gpu *gpu)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == gpu)
            return;
    list->items[list->count++] = gpu;
}

/* As in CUDA, the first entry that names no GPU ends the list. */
static int parse_selection(struct gpu_list *list, const char *selection, const char *event_name)
{
    for (size_t length; *selection; selection += length + (selection[length] == ',')) {
        char entry[NVML_STRING_SIZE];
        const struct gpu *gpu = nullptr;
        uint64_t index;

        selection += strspn(selection, " ");
        length = strcspn(selection, ",");
        snprintf(entry, sizeof entry, "%.*s", (int)length, selection);
        if (strncmp(entry, "GPU-", strlen("GPU-")) == 0)
            gpu = find_by_uuid_prefix(entry);
        else if (strncmp(entry, "MIG-", strlen("MIG-")) == 0)
            gpu = find_parent_of_instance(entry);
        else if (parse_decimal(entry, &index) && index < gpu_count)
            gpu = &gpus[index];
        if (!gpu)
            break;
        list->is_order_known &= !parse_decimal(entry, &index) || has_pci_order();
        append_once(list, gpu);
    }
    /* If all GPUs are selected, their sum does not depend on the order. */
    return list->is_order_known || list->count == gpu_count
               ? 0
               : pmc__gpu_fail_unknown_order(event_name);
}

int pmc__gpu_list_visible(struct gpu_list *list, const char *event_name)
{
    const char *selection = getenv("CUDA_VISIBLE_DEVICES");

    pmc__nvml_lock();
    int error = initialize_once(event_name);
    *list = (struct gpu_list){.is_order_known = selection || has_pci_order()};
    if (!error && selection)
        error = parse_selection(list, selection, event_name);
    for (size_t i = 0; !selection && i < gpu_count; i++)
        append_once(list, &gpus[i]);
    pmc__nvml_unlock();
    if (error || list->count > 0)
        return error;
    return gpu_count
               ? pmc__fail(PMC_EUNAVAIL, "%s: CUDA_VISIBLE_DEVICES (\"%.200s\") selects no GPU",
                           event_name, selection)
               : pmc__fail(PMC_EUNAVAIL, "%s: NVML finds no GPU", event_name);
}

const struct gpu *pmc__gpu_find(unsigned number)
{
    const struct gpu *gpu = gpus;

    while (gpu->number != number)
        gpu++;
    return gpu;
}

int pmc__gpu_fail_unknown_order(const char *event_name)
{
    return pmc__fail(PMC_EUNAVAIL,
                     "%s: the GPUs are of different models, so their CUDA numbers are unknown; set "
                     "CUDA_DEVICE_ORDER=PCI_BUS_ID, or put UUIDs in CUDA_VISIBLE_DEVICES",
                     event_name);
}
