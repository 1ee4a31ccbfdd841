/* Function starts and frame rules from the unwind tables, which stripped files also have. */
#include "symbols/private.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* The .eh_frame_hdr format of all linkers: a header, then pairs of offsets from that header. */
static const unsigned char index_format[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                             DW_EH_PE_datarel | DW_EH_PE_sdata4};
constexpr size_t INDEX_HEADER_SIZE = 12;

struct index_entry {
    int32_t function, fde;
};

static void load_index(struct symbols *symbols)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(symbols->elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME || segment.p_filesz < INDEX_HEADER_SIZE)
            continue;
        Elf_Data *data = elf_getdata_rawchunk(symbols->elf, (int64_t)segment.p_offset,
                                              (size_t)segment.p_filesz, ELF_T_WORD);
        if (data && memcmp(data->d_buf, index_format, sizeof index_format) == 0)
            symbols->frame_index = data;
        symbols->frame_index_address = segment.p_vaddr;
    }
}

uint64_t symbols__find_frame_start(struct symbols *symbols, uint64_t address)
{
    if (!symbols->frame_index_address)
        load_index(symbols);
    if (!symbols->frame_index)
        return 0;

    const struct index_entry *entries =
        (const void *)((const char *)symbols->frame_index->d_buf + INDEX_HEADER_SIZE);
    size_t low = 0, high = (symbols->frame_index->d_size - INDEX_HEADER_SIZE) / sizeof *entries;
    uint64_t found = 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t start = symbols->frame_index_address + (uint64_t)entries[middle].function;

        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

/* DWARF register numbers. */
struct registers {
    GElf_Half machine;
    unsigned stack_pointer, frame_pointer;
};

static const struct registers *get_registers(Elf *elf)
{
    static const struct registers known[] = {{EM_X86_64, 7, 6}, {EM_AARCH64, 31, 29}};
    GElf_Ehdr header;

    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (gelf_getehdr(elf, &header) && header.e_machine == known[i].machine)
            return &known[i];
    return nullptr;
}

/* Returns false for a rule that is more complex than an offset, such as that of a signal frame. */
static bool find_saved_register(Dwarf_Frame *frame, int number, struct saved_register *saved)
{
    Dwarf_Op buffer[3], *operations;
    size_t count;

    if (dwarf_frame_register(frame, number, buffer, &operations, &count) != 0)
        return false;
    if (count == 0) {
        saved->location = operations ? SAVED_UNDEFINED : SAVED_SAME_VALUE;
        return true;
    }
    if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        operations[1].atom != DW_OP_plus_uconst)
        return false;
    *saved = (struct saved_register){SAVED_ON_STACK, (int32_t)operations[1].number};
    return true;
}

static struct frame_rule decode_frame_rule(Dwarf_Frame *frame, const struct registers *registers)
{
    struct frame_rule rule = {};
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_bregx ||
        !find_saved_register(frame, dwarf_frame_info(frame, nullptr, nullptr, nullptr),
                             &rule.return_address) ||
        !find_saved_register(frame, (int)registers->frame_pointer, &rule.frame_pointer))
        return rule;
    rule.offset = (int32_t)operations->number2;
    if (operations->number == registers->stack_pointer)
        rule.base = FRAME_FROM_STACK_POINTER;
    else if (operations->number == registers->frame_pointer)
        rule.base = FRAME_FROM_FRAME_POINTER;
    return rule;
}

struct frame_rule symbols_get_frame_rule(struct symbols *symbols, uint64_t address)
{
    const struct registers *registers = get_registers(symbols->elf);
    struct frame_rule rule = {};
    Dwarf_Frame *frame;
    Dwarf_Addr bias;

    if (registers &&
        dwarf_cfi_addrframe(dwfl_module_eh_cfi(symbols->module, &bias), address, &frame) == 0) {
        rule = decode_frame_rule(frame, registers);
        free(frame);
    }
    return rule;
}
