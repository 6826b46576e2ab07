/* libc's backtrace cannot run inside malloc. It loads libgcc on its first call, and once a JIT has
 * registered a frame, libgcc calls malloc under the lock that it takes to unwind.
 *
 * So this interprets the modules' .eh_frame tables itself, for the subset that compiled code uses:
 * the canonical frame address (CFA) is the stack or frame pointer plus a constant, and the return
 * address and the frame pointer are saved at constant offsets from it. The walk ends at any other
 * frame, such as a signal's. */
#include "base/trace/unwind.h"

#include <string.h>

#include "base/module.h"

#ifdef __x86_64__
enum { FRAME_REGISTER = 6, STACK_REGISTER = 7 };
#define READ_REGISTERS "lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
#else
enum { FRAME_REGISTER = 29, STACK_REGISTER = 31 };
#define READ_REGISTERS "adr %0, .; mov %1, sp; mov %2, x29"
#endif

/* The higher bits of a return address may hold a pointer authentication code. */
enum { CODE_BITS = 48 };

/* DWARF's call frame instructions. The first three have an operand in their low six bits. */
enum {
    OP_ADVANCE = 0x40,
    OP_OFFSET = 0x80,
    OP_RESTORE = 0xc0,
    OP_NOP = 0,
    OP_ADVANCE_1 = 2,
    OP_ADVANCE_2,
    OP_ADVANCE_4,
    OP_OFFSET_EXTENDED,
    OP_RESTORE_EXTENDED,
    OP_UNDEFINED,
    OP_SAME_VALUE,
    OP_REGISTER,
    OP_REMEMBER_STATE,
    OP_RESTORE_STATE,
    OP_DEF_CFA,
    OP_DEF_CFA_REGISTER,
    OP_DEF_CFA_OFFSET,
    OP_OFFSET_SIGNED = 0x11,
    OP_TOGGLE_SIGNING = 0x2d,
    OP_ARGUMENTS_SIZE,
};

enum { UNSAVED = 0, UNDEFINED = 1, MAX_REMEMBERED_RULES = 4 };

struct rule {
    uint64_t base; /* a register */
    int64_t cfa_offset;
    int64_t return_offset, frame_offset; /* from the CFA, or UNSAVED or UNDEFINED */
};

struct cfi_state {
    const uint8_t *cursor;
    uintptr_t location, target;
    uint64_t code_alignment, return_register;
    int64_t data_alignment;
    struct rule rule, initial, remembered[MAX_REMEMBERED_RULES];
    size_t depth;
};

static uint64_t read_leb128(struct cfi_state *state, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *state->cursor++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        if (byte < 0x80)
            return is_signed && byte & 0x40 ? value | ~low_bit_mask(shift + 7) : value;
    }
}

static int32_t read_int32(const uint8_t *cursor) {
    int32_t value = 0;
    memcpy(&value, cursor, sizeof value);
    return value;
}

static void set_saved(struct cfi_state *state, uint64_t register_number, int64_t return_offset,
                      int64_t frame_offset) {
    if (register_number == state->return_register)
        state->rule.return_offset = return_offset;
    if (register_number == FRAME_REGISTER)
        state->rule.frame_offset = frame_offset;
}

static void read_saved(struct cfi_state *state, uint64_t register_number, bool is_signed) {
    int64_t offset = (int64_t)read_leb128(state, is_signed) * state->data_alignment;
    set_saved(state, register_number, offset, offset);
}

static void advance_location(struct cfi_state *state, size_t size) {
    uint32_t step = 0;
    memcpy(&step, state->cursor, size);
    state->cursor += size;
    state->location += step * state->code_alignment;
}

/* Returns false for an unsupported instruction. */
static bool execute_instruction(struct cfi_state *state) {
    uint8_t byte = *state->cursor++;
    uint8_t operand = byte & 0x3f;
    uint8_t op = byte >= OP_ADVANCE ? byte - operand : byte;
    switch (op) {
    case OP_ADVANCE:
        state->location += operand * state->code_alignment;
        return true;
    case OP_ADVANCE_1:
    case OP_ADVANCE_2:
    case OP_ADVANCE_4:
        advance_location(state, (size_t)1 << (op - OP_ADVANCE_1));
        return true;
    case OP_OFFSET:
    case OP_OFFSET_EXTENDED:
    case OP_OFFSET_SIGNED:
        read_saved(state, op == OP_OFFSET ? operand : read_leb128(state, false),
                   op == OP_OFFSET_SIGNED);
        return true;
    case OP_RESTORE:
    case OP_RESTORE_EXTENDED:
        set_saved(state, op == OP_RESTORE ? operand : read_leb128(state, false),
                  state->initial.return_offset, state->initial.frame_offset);
        return true;
    case OP_SAME_VALUE:
        set_saved(state, read_leb128(state, false), UNSAVED, UNSAVED);
        return true;
    case OP_UNDEFINED:
    case OP_REGISTER:
        set_saved(state, read_leb128(state, false), UNDEFINED, UNDEFINED);
        if (op == OP_REGISTER)
            read_leb128(state, false);
        return true;
    case OP_REMEMBER_STATE:
        state->remembered[state->depth % MAX_REMEMBERED_RULES] = state->rule;
        return ++state->depth <= MAX_REMEMBERED_RULES;
    case OP_RESTORE_STATE:
        state->rule = state->remembered[--state->depth % MAX_REMEMBERED_RULES];
        return state->depth < MAX_REMEMBERED_RULES;
    case OP_DEF_CFA:
    case OP_DEF_CFA_REGISTER:
    case OP_DEF_CFA_OFFSET:
        if (op != OP_DEF_CFA_OFFSET)
            state->rule.base = read_leb128(state, false);
        if (op != OP_DEF_CFA_REGISTER)
            state->rule.cfa_offset = (int64_t)read_leb128(state, false);
        return true;
    case OP_ARGUMENTS_SIZE:
        read_leb128(state, false);
        return true;
    default:
        return op == OP_NOP || op == OP_TOGGLE_SIGNING;
    }
}

/* Executes the rest of a CIE or FDE, starting at the length of its augmentation data. */
static bool execute_entry(struct cfi_state *state, const uint8_t *entry) {
    uint64_t augmentation_bytes = read_leb128(state, false);
    state->cursor += augmentation_bytes;
    while (state->cursor < entry + 4 + read_int32(entry) && state->location <= state->target)
        if (!execute_instruction(state))
            return false;
    return true;
}

/* The index is a sorted array of offset pairs: a function's and its FDE's. Every linker uses this
 * encoding. */
static const uint8_t *find_fde(uintptr_t address, uintptr_t *function) {
    static const uint8_t expected_header[] = {1, 0x1b, 0x03, 0x3b};
    const uint8_t *index = module_find_unwind_index(address);
    if (!index || memcmp(index, expected_header, sizeof expected_header) != 0 ||
        read_int32(index + 8) <= 0)
        return nullptr;
    const uint8_t *pair = index + 12;
    for (size_t count = (size_t)read_int32(index + 8); count > 1; count -= count / 2)
        if ((uintptr_t)(index + read_int32(pair + count / 2 * 8)) <= address)
            pair += count / 2 * 8;
    const uint8_t *entry = index + read_int32(pair + 4);
    *function = (uintptr_t)(index + read_int32(pair));
    /* The first test also shows that the entry's addresses take four bytes. */
    return (uintptr_t)(entry + 8 + read_int32(entry + 8)) == *function &&
                   address - *function < (uint32_t)read_int32(entry + 12)
               ? entry
               : nullptr;
}

static bool find_rule(uintptr_t address, struct cfi_state *state) {
    const uint8_t *entry = find_fde(address, &state->location);
    if (!entry)
        return false;
    const uint8_t *cie = entry + 4 - read_int32(entry + 4);
    state->cursor = cie + 9;
    if (*state->cursor != 'z')
        return false;
    while (*state->cursor++) {
    }
    state->target = address;
    state->depth = 0;
    state->rule = state->initial = (struct rule){0};
    state->code_alignment = read_leb128(state, false);
    state->data_alignment = (int64_t)read_leb128(state, true);
    state->return_register = read_leb128(state, false);
    if (!execute_entry(state, cie))
        return false;
    state->initial = state->rule;
    state->cursor = entry + 16;
    return execute_entry(state, entry);
}

/* A rule in 32 bits, with its offsets in words. Not every rule fits. */
struct packed_rule {
    uint32_t base : 5, cfa_offset : 13, return_below : 7, frame_below : 7;
};

/* One word, so that it is read atomically. The low bits of the address are the cache index. */
union cached_rule {
    AO_t word;
    struct {
        uint32_t high_address;
        struct packed_rule rule;
    };
};

static struct packed_rule pack_rule(const struct rule *rule) {
    return (struct packed_rule){(uint32_t)rule->base, (uint32_t)rule->cfa_offset / WORD_SIZE,
                                (uint32_t)-rule->return_offset / WORD_SIZE,
                                (uint32_t)-rule->frame_offset / WORD_SIZE};
}

static struct rule unpack_rule(struct packed_rule rule) {
    return (struct rule){rule.base, (int64_t)(rule.cfa_offset * WORD_SIZE),
                         -(int64_t)(rule.return_below * WORD_SIZE),
                         -(int64_t)(rule.frame_below * WORD_SIZE)};
}

/* The rules of an unloadable module are not cached, because other code may be loaded at its
 * address. */
static bool find_cached_rule(struct unwind_cache *cache, uintptr_t address,
                             struct cfi_state *state) {
    AO_t *slot = &cache->rules[address % COUNT_OF(cache->rules)];
    uintptr_t high_address = address / COUNT_OF(cache->rules);
    union cached_rule cached = {AO_load(slot)};
    if (LIKELY(cached.high_address == high_address)) {
        state->rule = unpack_rule(cached.rule);
        return true;
    }
    if (!find_rule(address, state))
        return false;
    cached = (union cached_rule){.high_address = (uint32_t)high_address, pack_rule(&state->rule)};
    struct rule unpacked = unpack_rule(cached.rule);
    if (memcmp(&unpacked, &state->rule, sizeof unpacked) == 0 && module_is_permanent(address))
        AO_store(slot, cached.word);
    return true;
}

NOINLINE size_t unwind_stack(struct unwind_cache *cache, uintptr_t min_stack_address,
                             uintptr_t *frames, size_t max_frame_count) {
    uintptr_t code = 0, stack = 0, frame = 0;
    /* With a frame pointer of its own, this function cannot use that register for an operand. */
    __asm__ volatile(READ_REGISTERS
                     : "=&r"(code), "=&r"(stack), "=&r"(frame)
                     : "r"(__builtin_frame_address(0)));
    struct cfi_state state = {0};
    const struct rule *rule = &state.rule;
    size_t count = 0;
    /* The byte before a return address is inside the call. The address itself may be past the
     * function. */
    while (count < max_frame_count && find_cached_rule(cache, code - 1, &state)) {
        uintptr_t cfa =
            (rule->base == FRAME_REGISTER ? frame : stack) + (uintptr_t)rule->cfa_offset;
        if ((rule->base != FRAME_REGISTER && rule->base != STACK_REGISTER) || cfa <= stack ||
            cfa % WORD_SIZE || rule->return_offset >= 0)
            break;
        uintptr_t return_slot = cfa + (uintptr_t)rule->return_offset;
        code = *(const uintptr_t *)return_slot & low_bit_mask(CODE_BITS);
        if (rule->frame_offset != UNSAVED)
            frame = rule->frame_offset < 0
                        ? *(const uintptr_t *)(cfa + (uintptr_t)rule->frame_offset)
                        : 0;
        stack = cfa;
        if (return_slot >= min_stack_address && code)
            frames[count++] = code;
    }
    return count;
}
