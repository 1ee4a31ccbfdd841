#include "decoder.h"

/* The values are those of the pp and mmmmm fields of a VEX prefix. */
enum simd_prefix { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2 };
enum opcode_map { MAP_0F = 1, MAP_0F38, MAP_0F3A };

struct simd_encoding {
    unsigned map, opcode, prefix;
    unsigned length; /* the vector has 128 << length bits */
    bool w_bit;
};

static bool is_in_range(unsigned value, unsigned min, unsigned max)
{
    return value >= min && value <= max;
}

static uint8_t get_simd_source(enum simd_operation operation, const struct simd_encoding *encoding,
                               bool is_scalar, bool is_single)
{
    unsigned format = is_scalar ? SCALAR_DOUBLE : PACKED_128_DOUBLE + 2 * encoding->length;

    return (uint8_t)(SOURCE_SIMD + SIMD_FORMAT_COUNT * operation + format + is_single);
}

/* For these opcodes of map 0F, the prefix selects the form: ps, pd, ss or sd. */
static int get_prefixed_operation(unsigned opcode)
{
    switch (opcode) {
    case 0x58:
    case 0x5c:
        return SIMD_ADD;
    case 0x59:
        return SIMD_MULTIPLY;
    case 0x51:
    case 0x5e:
        return SIMD_DIVIDE;
    case 0x52:
    case 0x53:
    case 0x5d:
    case 0x5f:
        return SIMD_ESTIMATE;
    case 0x10: /* moves, conversions and comparisons */
    case 0x11:
    case 0x2a:
    case 0x2c:
    case 0x2d:
    case 0x5a:
    case 0xc2:
        return SIMD_OTHER;
    default:
        return -1;
    }
}

/* Returns 0 for the system and general-purpose instructions of map 0F. */
static uint8_t decode_map_0f(const struct simd_encoding *encoding)
{
    unsigned opcode = encoding->opcode;
    unsigned prefix = encoding->prefix;
    int operation = get_prefixed_operation(opcode);

    if (operation >= 0)
        return get_simd_source((enum simd_operation)operation, encoding, prefix >= PREFIX_F3,
                               prefix == PREFIX_NONE || prefix == PREFIX_F3);
    if (opcode == 0x7c || opcode == 0x7d || opcode == 0xd0) /* hadd, hsub, addsub */
        return get_simd_source(SIMD_ADD, encoding, false, prefix == PREFIX_F2);
    if (opcode == 0x2e || opcode == 0x2f) /* comis, ucomis */
        return get_simd_source(SIMD_OTHER, encoding, true, prefix == PREFIX_NONE);
    if (is_in_range(opcode, 0x12, 0x17) || is_in_range(opcode, 0x28, 0x2b) ||
        is_in_range(opcode, 0x50, 0x5b) || opcode == 0xc6)
        return get_simd_source(SIMD_OTHER, encoding, false, prefix == PREFIX_NONE);
    if (is_in_range(opcode, 0x60, 0x7f) || is_in_range(opcode, 0xc4, 0xc5) ||
        is_in_range(opcode, 0xd1, 0xfe))
        return get_simd_source(SIMD_INTEGER, encoding, false, false);
    return 0;
}

static uint8_t decode_simd(const struct simd_encoding *encoding)
{
    unsigned opcode = encoding->opcode;

    if (encoding->map == MAP_0F)
        return decode_map_0f(encoding);
    if (opcode >= 0xf0) /* BMI, movbe, crc32 */
        return 0;
    /* Columns 6 to F of rows 9 to B are FMA; columns 9, B, D and F are its scalar forms. */
    if (encoding->map == MAP_0F38 && is_in_range(opcode, 0x96, 0xbf) && (opcode & 0xf) >= 6)
        return get_simd_source(SIMD_FMA, encoding, (opcode & 0x9) == 0x9, !encoding->w_bit);
    if (encoding->map == MAP_0F3A && is_in_range(opcode, 0x40, 0x41)) /* dpps, dppd */
        return get_simd_source(SIMD_FMA, encoding, false, opcode == 0x40);
    return get_simd_source(SIMD_INTEGER, encoding, false, false);
}

static uint8_t decode_vex(const uint8_t *code)
{
    bool is_long = code[0] == 0xc4;
    unsigned fields = code[1 + is_long];

    return decode_simd(&(struct simd_encoding){.map = is_long ? code[1] & 0x1f : MAP_0F,
                                               .opcode = code[2 + is_long],
                                               .prefix = fields & 3,
                                               .length = fields >> 2 & 1,
                                               .w_bit = is_long && fields >> 7});
}

uint8_t decode_evex_arithmetic(const uint8_t code[EVEX_REGISTER_FORM_SIZE])
{
    struct simd_encoding encoding = {.map = code[1] & 7,
                                     .opcode = code[4],
                                     .prefix = code[2] & 3,
                                     .length = code[3] >> 5 & 3,
                                     .w_bit = code[2] >> 7};

    if (code[5] >> 6 != 3 || encoding.length == 3 || !is_in_range(encoding.map, MAP_0F, MAP_0F38))
        return 0;
    uint8_t source = decode_simd(&encoding);
    return source < SOURCE_SIMD + SIMD_FORMAT_COUNT * SIMD_OTHER ? source : 0;
}

/* `code` points after the 0F escape byte. */
static unsigned classify_two_byte_opcode(const uint8_t *code)
{
    switch (code[0]) {
    case 0x05: /* syscall, sysret, sysenter, sysexit */
    case 0x07:
    case 0x34:
    case 0x35:
        return BRANCH_FAR;
    case 0x22:
        return (code[1] >> 3 & 7) == 3 ? KIND_WRITE_CR3 : KIND_ORDINARY;
    case 0x30:
        return KIND_WRMSR;
    case 0x32:
        return KIND_RDMSR;
    case 0x33:
        return KIND_RDPMC;
    case 0xa2:
        return KIND_CPUID;
    default:
        return code[0] >> 4 == 8 ? BRANCH_TAKEN : KIND_ORDINARY;
    }
}

static unsigned classify_opcode(const uint8_t *code, bool has_rep_prefix)
{
    static const uint8_t group_5_kinds[8] = {
        KIND_ORDINARY,        KIND_ORDINARY, BRANCH_INDIRECT_CALL, BRANCH_FAR,
        BRANCH_INDIRECT_JUMP, BRANCH_FAR,    KIND_ORDINARY,        KIND_ORDINARY};
    unsigned opcode = code[0];

    switch (opcode) {
    case 0x0f:
        return classify_two_byte_opcode(code + 1);
    case 0x62:
        return KIND_EVEX;
    case 0x90:
        return has_rep_prefix ? KIND_PAUSE : KIND_ORDINARY;
    case 0xc2:
    case 0xc3:
        return BRANCH_RETURN;
    case 0xca: /* lret, iret */
    case 0xcb:
    case 0xcf:
        return BRANCH_FAR;
    case 0xe8:
        return BRANCH_CALL;
    case 0xe9:
    case 0xeb:
        return BRANCH_JUMP;
    case 0xff:
        return group_5_kinds[code[1] >> 3 & 7];
    default:
        if (opcode >> 4 == 7 || is_in_range(opcode, 0xe0, 0xe3)) /* jcc, loop, jrcxz */
            return BRANCH_TAKEN;
        if (has_rep_prefix && (is_in_range(opcode, 0xa4, 0xaf) || is_in_range(opcode, 0x6c, 0x6f)))
            return KIND_REP_STRING;
        return KIND_ORDINARY;
    }
}

static uint8_t decode_fp_source(const uint8_t *code, enum simd_prefix prefix)
{
    if (code[0] == 0xc4 || code[0] == 0xc5)
        return decode_vex(code);
    if (code[0] != 0x0f)
        return is_in_range(code[0], 0xd8, 0xdf) ? SOURCE_X87 : 0;

    unsigned map = code[1] == 0x38 ? MAP_0F38 : code[1] == 0x3a ? MAP_0F3A : MAP_0F;
    return decode_simd(&(struct simd_encoding){
        .map = map, .opcode = code[map == MAP_0F ? 1 : 2], .prefix = prefix});
}

static bool is_prefix(unsigned byte)
{
    bool is_legacy_segment = (byte & 0xe7) == 0x26;

    return is_legacy_segment || byte >> 4 == 4 || is_in_range(byte, 0x64, 0x67) || byte == 0xf0 ||
           byte == 0xf2 || byte == 0xf3;
}

struct decoded_instruction decode_instruction(const uint8_t code[INSTRUCTION_BUFFER_SIZE])
{
    enum simd_prefix prefix = PREFIX_NONE;

    for (; is_prefix(*code); code++)
        if (*code == 0xf2 || *code == 0xf3)
            prefix = *code == 0xf2 ? PREFIX_F2 : PREFIX_F3;
        else if (*code == 0x66 && prefix == PREFIX_NONE)
            prefix = PREFIX_66;
    return (struct decoded_instruction){
        .kind = (enum instruction_kind)classify_opcode(code, prefix >= PREFIX_F3),
        .fp_source = decode_fp_source(code, prefix)};
}
