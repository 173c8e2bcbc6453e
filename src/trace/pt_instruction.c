#include "trace/pt_instruction.h"

#if __has_include(<intel-pt.h>)

#include <dlfcn.h>
#include <intel-pt.h>

#include "base/cursor.h"

#define LIBRARY_NAME "libipt.so.2"

/* libipt decodes instructions only along a trace. These begin at address 0x1000: PSB, MODE.Exec, FUP, PSBEND. */
#define PSB 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82
#define TRACE_IN_MODE(mode) PSB, 0x99, mode, 0x3d, 0, 0x10, 2, 0x23, 6
#define START_ADDRESS 0x1000
static const uint8_t traces[2][24] = {{TRACE_IN_MODE(2)}, {TRACE_IN_MODE(1)}};

struct pt_disassembler {
    __typeof__(pt_insn_alloc_decoder) *allocate;
    __typeof__(pt_insn_free_decoder) *release;
    __typeof__(pt_insn_get_image) *get_image;
    __typeof__(pt_image_set_callback) *set_callback;
    __typeof__(pt_insn_sync_set) *synchronise;
    __typeof__(pt_insn_event) *next_event;
    __typeof__(pt_insn_next) *next;

    struct pt_insn_decoder *decoders[2]; /* for 32 and 64 bits */
    const uint8_t *bytes;
    size_t size;
};

static int read_code(uint8_t *out, size_t size, const struct pt_asid *space UNUSED, uint64_t address, void *context)
{
    const struct pt_disassembler *disassembler = context;
    if (address != START_ADDRESS)
        return -pte_nomap;
    size = min_u64(size, disassembler->size);
    memcpy(out, disassembler->bytes, size);
    return (int)size;
}

static bool load_library(struct pt_disassembler *out)
{
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    if (!handle)
        return false;
    out->allocate = dlsym(handle, "pt_insn_alloc_decoder");
    out->release = dlsym(handle, "pt_insn_free_decoder");
    out->get_image = dlsym(handle, "pt_insn_get_image");
    out->set_callback = dlsym(handle, "pt_image_set_callback");
    out->synchronise = dlsym(handle, "pt_insn_sync_set");
    out->next_event = dlsym(handle, "pt_insn_event");
    out->next = dlsym(handle, "pt_insn_next");
    return out->allocate && out->release && out->get_image && out->set_callback && out->synchronise &&
           out->next_event && out->next;
}

struct error *pt_disassembler_open(struct pt_disassembler **out)
{
    AUTO_FREE struct pt_disassembler *disassembler = xcalloc(1, sizeof *disassembler);
    if (!load_library(disassembler))
        return error_hint(error_new("cannot decode Intel PT: " LIBRARY_NAME " cannot be loaded"),
                          "Install libipt (libipt2 on Debian), or pass --no-itrace to read the rest of the file.");
    for (size_t i = 0; i < ARRAY_SIZE(traces); i++) {
        uint8_t *trace = (uint8_t *)traces[i];
        struct pt_config config = {.size = sizeof config, .begin = trace, .end = trace + sizeof traces[i]};
        disassembler->decoders[i] = disassembler->allocate(&config);
        if (!disassembler->decoders[i])
            out_of_memory();
        disassembler->set_callback(disassembler->get_image(disassembler->decoders[i]), read_code, disassembler);
    }
    *out = TAKE(disassembler);
    return NULL;
}

void pt_disassembler_close(struct pt_disassembler *disassembler)
{
    for (size_t i = 0; i < ARRAY_SIZE(traces); i++)
        disassembler->release(disassembler->decoders[i]);
    free(disassembler);
}

/* The cursor is left behind the opcode's first byte. */
static uint8_t read_opcode(struct cursor *in, bool is_64_bit)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3};
    uint8_t byte = cursor_u8(in);
    while (memchr(prefixes, byte, sizeof prefixes) || (is_64_bit && byte >> 4 == 4))
        byte = cursor_u8(in);
    return byte;
}

static int32_t read_displacement(struct cursor *in)
{
    return cursor_left(in) == 1   ? (int8_t)cursor_u8(in)
           : cursor_left(in) == 2 ? (int16_t)cursor_u16(in)
                                  : (int32_t)cursor_u32(in);
}

/* libipt has one class for far calls, interrupts and system calls, and keeps displacements to itself. */
static struct pt_instruction describe(const struct pt_insn *decoded, bool is_64_bit)
{
    struct cursor in = cursor_over(decoded->raw, decoded->size);
    uint8_t opcode = read_opcode(&in, is_64_bit);
    bool is_escaped = opcode == 0x0f, is_virtualising = is_escaped && cursor_u8(&in) == 0x01;
    struct pt_instruction out = {.size = decoded->size, .exit = PT_INDIRECT, .flags = TRACE_FLAG_BRANCH};
    switch (decoded->iclass) {
    case ptic_call:
    case ptic_jump:
        out.flags |= decoded->iclass == ptic_call ? TRACE_FLAG_CALL : 0;
        out.exit = opcode == 0xff ? PT_INDIRECT : PT_DIRECT;
        break;
    case ptic_cond_jump:
        out.flags |= TRACE_FLAG_CONDITIONAL;
        out.exit = PT_CONDITIONAL;
        break;
    case ptic_return:
        out.flags |= TRACE_FLAG_RETURN;
        out.exit = PT_RETURN;
        break;
    case ptic_far_call:
        if (is_virtualising) /* the hypervisor's entry shows as an interruption */
            return (struct pt_instruction){.size = decoded->size};
        out.flags |= TRACE_FLAG_CALL;
        out.flags |= is_escaped ? TRACE_FLAG_SYSCALL : opcode == 0xff || opcode == 0x9a ? 0 : TRACE_FLAG_INTERRUPT;
        break;
    case ptic_far_return:
    case ptic_far_jump:
        out.flags |= is_virtualising                    ? TRACE_FLAG_CALL | TRACE_FLAG_VM_ENTRY
                     : decoded->iclass == ptic_far_jump ? 0
                     : is_escaped                       ? TRACE_FLAG_RETURN | TRACE_FLAG_SYSCALL
                     : opcode == 0xcf                   ? TRACE_FLAG_RETURN | TRACE_FLAG_INTERRUPT
                                                        : TRACE_FLAG_RETURN;
        break;
    default:
        return (struct pt_instruction){.size = decoded->size};
    }
    if (out.exit == PT_DIRECT || out.exit == PT_CONDITIONAL)
        out.displacement = read_displacement(&in);
    return out;
}

bool pt_disassemble(struct pt_disassembler *disassembler, const uint8_t *bytes, size_t size, bool is_64_bit,
                    struct pt_instruction *out)
{
    struct pt_insn_decoder *decoder = disassembler->decoders[is_64_bit];
    disassembler->bytes = bytes;
    disassembler->size = size;
    int status = disassembler->synchronise(decoder, 0);
    for (struct pt_event event; status > 0 && status & pts_event_pending;)
        status = disassembler->next_event(decoder, &event, sizeof event);

    /* It may fail to go on behind the instruction, which it has decoded even so. */
    struct pt_insn decoded = {0};
    if (status >= 0)
        disassembler->next(decoder, &decoded, sizeof decoded);
    if (decoded.iclass == ptic_error || !decoded.size)
        return false;
    *out = describe(&decoded, is_64_bit);
    return true;
}

#else

struct error *pt_disassembler_open(struct pt_disassembler **out UNUSED)
{
    return error_hint(error_new("cannot decode Intel PT: this sear was built without libipt's header"),
                      "Build it with libipt-dev installed, or pass --no-itrace to read the rest of the file.");
}

void pt_disassembler_close(struct pt_disassembler *disassembler UNUSED)
{
}

bool pt_disassemble(struct pt_disassembler *disassembler UNUSED, const uint8_t *bytes UNUSED, size_t size UNUSED,
                    bool is_64_bit UNUSED, struct pt_instruction *out UNUSED)
{
    return false;
}

#endif
