/* The part of QEMU's TCG plugin API, version 7, that the plugin calls. Debian packages no header
 * for it. QEMU and the GLib that it loads resolve these symbols. */
#ifndef PMU_QEMU_API_H
#define PMU_QEMU_API_H

#include <stddef.h>
#include <stdint.h>

constexpr int QEMU_API_VERSION = 7;

/* The public members of GLib's GArray and GByteArray. */
struct glib_array {
    void *data;
    unsigned length;
};

struct qemu_block;
struct qemu_instruction;
struct qemu_register;
struct qemu_scoreboard;

struct qemu_info {
    const char *target_name;
    int min_api_version, api_version;
    bool is_system_emulation;
    int cpu_count, max_cpu_count;
};

struct qemu_register_descriptor {
    struct qemu_register *handle;
    const char *name, *feature;
    bool is_read_only;
};

/* A uint64_t at `offset` in each CPU's element of `scoreboard`. */
struct qemu_scoreboard_field {
    struct qemu_scoreboard *scoreboard;
    size_t offset;
};

enum qemu_register_access { QEMU_NO_REGISTERS, QEMU_WRITES_REGISTERS = 2, QEMU_WRITES_PC };
enum qemu_inline_operation { QEMU_INLINE_STORE = 1 };
enum qemu_access_type { QEMU_LOADS_AND_STORES = 3 };
/* QEMU's x86 target reports the delivery of an exception as an interrupt too. */
enum qemu_discontinuity { QEMU_INTERRUPT = 1 };

typedef void qemu_cpu_fn(unsigned cpu_index, void *data);
typedef void qemu_memory_fn(unsigned cpu_index, uint32_t access, uint64_t address, void *data);
typedef void qemu_discontinuity_fn(unsigned cpu_index, enum qemu_discontinuity type,
                                   uint64_t source_pc, uint64_t target_pc, void *data);

#pragma GCC visibility push(default)

/* The plugin defines these two. */
extern int qemu_plugin_version;
int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv);

struct glib_array *g_byte_array_new(void);
struct glib_array *g_byte_array_set_size(struct glib_array *array, unsigned length);

void qemu_plugin_reset(uint64_t id, void (*callback)(void *), void *data);
void qemu_plugin_register_vcpu_init_cb(uint64_t id, qemu_cpu_fn *callback, void *data);
void qemu_plugin_register_vcpu_discon_cb(uint64_t id, enum qemu_discontinuity type,
                                         qemu_discontinuity_fn *callback, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                           void (*callback)(struct qemu_block *, void *),
                                           void *data);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_cpu_fn *callback,
                                          enum qemu_register_access access, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *instruction,
                                            qemu_cpu_fn *callback, enum qemu_register_access access,
                                            void *data);
void qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(struct qemu_instruction *instruction,
                                                         enum qemu_inline_operation operation,
                                                         struct qemu_scoreboard_field field,
                                                         uint64_t operand);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *instruction,
                                      qemu_memory_fn *callback, enum qemu_register_access access,
                                      enum qemu_access_type type, void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
size_t qemu_plugin_insn_data(const struct qemu_instruction *instruction, void *buffer, size_t size);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *instruction);
bool qemu_plugin_mem_is_store(uint32_t access);

struct glib_array *qemu_plugin_get_registers(void);
bool qemu_plugin_read_register(struct qemu_register *handle, struct glib_array *bytes);
bool qemu_plugin_write_register(struct qemu_register *handle, struct glib_array *bytes);
[[noreturn]] void qemu_plugin_set_pc(uint64_t address);
bool qemu_plugin_read_memory_vaddr(uint64_t address, struct glib_array *bytes, size_t size);
int qemu_plugin_write_memory_hwaddr(uint64_t address, struct glib_array *bytes);

struct qemu_scoreboard *qemu_plugin_scoreboard_new(size_t element_size);
void *qemu_plugin_scoreboard_find(struct qemu_scoreboard *scoreboard, unsigned cpu_index);

#pragma GCC visibility pop

#endif
