#include "cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr uint64_t MSI_BASE_ADDRESS = 0xfee00000;
constexpr uint32_t MSI_DELIVER_NMI = 0x400;

void find_registers(struct cpu *cpu)
{
    static const char *const names[REGISTER_COUNT] = {"rax", "rbx", "rcx", "rdx",
                                                      "rip", "cr3", "cr4", "fs_base"};
    const struct glib_array *list = qemu_plugin_get_registers();
    const struct qemu_register_descriptor *descriptors = list->data;

    for (unsigned id = 0; id < REGISTER_COUNT; id++) {
        for (unsigned i = 0; i < list->length; i++)
            if (strcmp(descriptors[i].name, names[id]) == 0)
                cpu->registers[id] = descriptors[i].handle;
        if (!cpu->registers[id]) {
            fprintf(stderr, "find_registers: QEMU has no register named %s\n", names[id]);
            abort();
        }
    }
    cpu->buffer = g_byte_array_new();
}

uint64_t read_register(struct cpu *cpu, enum register_id id)
{
    uint64_t value = 0;

    qemu_plugin_read_register(cpu->registers[id], g_byte_array_set_size(cpu->buffer, 0));
    memcpy(&value, cpu->buffer->data,
           cpu->buffer->length < sizeof value ? cpu->buffer->length : sizeof value);
    return value;
}

static struct glib_array *fill_buffer(struct cpu *cpu, const void *data, unsigned size)
{
    memcpy(g_byte_array_set_size(cpu->buffer, size)->data, data, size);
    return cpu->buffer;
}

void write_register(struct cpu *cpu, enum register_id id, uint64_t value)
{
    qemu_plugin_write_register(cpu->registers[id], fill_buffer(cpu, &value, sizeof value));
}

/* A plugin cannot reach the local APIC's performance counter vector, so this sends an MSI. Under
 * -icount, QEMU allows that only before the first and at the last instruction of a block. */
void raise_nmi(struct cpu *cpu)
{
    qemu_plugin_write_memory_hwaddr(MSI_BASE_ADDRESS + ((uint64_t)cpu->apic_id << 12),
                                    fill_buffer(cpu, &MSI_DELIVER_NMI, sizeof MSI_DELIVER_NMI));
}
