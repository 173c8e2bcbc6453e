/* The fields that only the samples of a hardware trace fill. */
#include <inttypes.h>

#include "trace/sink.h"
#include "view/script/line.h"

enum {
    FLAGS_WIDTH = 21,
    FLAGS_NAME_WIDTH = 15,
    INDENT_WIDTH = 4,
    INDENT_COLUMN_STEP = 32,
    INDENT_COLUMN_SLACK = 52,
    PADDED_MODULE_WIDTH = 50
};

static const char *branch_name(uint32_t flags)
{
    static const struct {
        uint32_t flags;
        const char *name;
    } names[] = {
        {TRACE_FLAG_CALL, "call"},
        {TRACE_FLAG_RETURN, "return"},
        {TRACE_FLAG_CONDITIONAL, "jcc"},
        {0, "jmp"},
        {TRACE_FLAG_CALL | TRACE_FLAG_INTERRUPT, "int"},
        {TRACE_FLAG_RETURN | TRACE_FLAG_INTERRUPT, "iret"},
        {TRACE_FLAG_CALL | TRACE_FLAG_SYSCALL, "syscall"},
        {TRACE_FLAG_RETURN | TRACE_FLAG_SYSCALL, "sysret"},
        {TRACE_FLAG_ASYNC, "async"},
        {TRACE_FLAG_CALL | TRACE_FLAG_ASYNC | TRACE_FLAG_INTERRUPT, "hw int"},
        {TRACE_FLAG_TX_ABORT, "tx abrt"},
        {TRACE_FLAG_BEGIN, "tr strt"},
        {TRACE_FLAG_END, "tr end"},
        {TRACE_FLAG_CALL | TRACE_FLAG_VM_ENTRY, "vmentry"},
        {TRACE_FLAG_CALL | TRACE_FLAG_VM_EXIT, "vmexit"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (flags == (names[i].flags | TRACE_FLAG_BRANCH))
            return names[i].name;
    return NULL;
}

/* Writes nothing if the flags have no name. */
static bool write_flags_name(struct output *out, uint32_t flags)
{
    uint32_t kind = flags & ~(uint32_t)TRACE_FLAG_IN_TX;
    const char *name = branch_name(kind), *edge = "";
    if (!name && kind & (TRACE_FLAG_BEGIN | TRACE_FLAG_END)) {
        edge = kind & TRACE_FLAG_BEGIN ? "tr strt " : "tr end  ";
        name = branch_name(kind & ~(uint32_t)(kind & TRACE_FLAG_BEGIN ? TRACE_FLAG_BEGIN : TRACE_FLAG_END));
    }
    if (!name)
        return false;
    output_text(out, edge);
    output_padded(out, name, (int)strlen(edge) - FLAGS_NAME_WIDTH);
    output_padded(out, kind == flags ? "" : "(x)", FLAGS_WIDTH - FLAGS_NAME_WIDTH);
    return true;
}

void print_flags(const struct line *line)
{
    static const char letters[] = "bcrosyiABExgh";
    uint32_t flags = trace_detail_of(line->record).flags;
    output_text(line->out, "  ");
    size_t start = line->out->size;
    if (!write_flags_name(line->out, flags))
        for (size_t bit = 0; letters[bit]; bit++)
            if (flags >> bit & 1)
                output_char(line->out, letters[bit]);
    output_repeat(line->out, ' ', FLAGS_WIDTH + 1 - (long)(line->out->size - start));
}

static void write_indent_module(const struct line *line)
{
    const struct module *module = line->sample->leaf->module;
    output_char(line->out, '(');
    if (module && line->options->pads_modules)
        output_printf(line->out, "%-*.*s", PADDED_MODULE_WIDTH, PADDED_MODULE_WIDTH - 1, module->path);
    else
        output_text(line->out, module ? module->path : "[unknown]");
    output_text(line->out, ")\t");
}

/* The function that a branch enters or leaves. */
static void write_indented_function(const struct line *line, const struct trace_detail *detail)
{
    bool enters = detail->flags & (TRACE_FLAG_CALL | TRACE_FLAG_BEGIN);
    if (!enters && !(detail->flags & (TRACE_FLAG_RETURN | TRACE_FLAG_END)))
        return;
    uint64_t address = enters ? line->fields->addr : line->fields->ip;
    const struct function *function = frame_function(line->profile, sample_frame_at(line->sample, address));
    if (!function && !address)
        return;
    output_repeat(line->out, ' ', INDENT_WIDTH * (detail->depth + (detail->flags & TRACE_FLAG_RETURN ? 1L : 0L)));
    if (function)
        output_text(line->out, function->name);
    else
        output_hex(line->out, address, ADDRESS_WIDTH);
}

/* The column changes its width only in large steps, so that what follows it stays aligned. */
void print_call_indent(const struct line *line)
{
    field_set fields = line->layout->fields;
    if (fields & FIELD(DSO) && !(fields & (FIELD(IP) | FIELD(BRANCH_TARGET))))
        write_indent_module(line);
    const struct trace_detail detail = trace_detail_of(line->record);
    size_t start = line->out->size, *column = &line->history->indent_column;
    write_indented_function(line, &detail);
    size_t width = line->out->size - start;
    if (width > *column || (width && width + INDENT_COLUMN_SLACK < *column))
        *column = align_up(width + INDENT_WIDTH, INDENT_COLUMN_STEP);
    output_repeat(line->out, ' ', (long)(*column - width));
}

void print_instruction_size(const struct line *line)
{
    output_text(line->out, " ilen: ");
    output_unsigned(line->out, trace_detail_of(line->record).instruction_size, 0);
}

void print_instruction(const struct line *line)
{
    const struct trace_detail detail = trace_detail_of(line->record);
    if (detail.instruction_size)
        output_text(line->out, " insn:");
    for (size_t i = 0; i < detail.instruction_size; i++) {
        const char *digits = "0123456789abcdef";
        const char text[] = {' ', digits[detail.instruction[i] >> 4], digits[detail.instruction[i] & 15]};
        output_bytes(line->out, text, sizeof text);
    }
}

void print_ipc(const struct line *line)
{
    const struct trace_detail detail = trace_detail_of(line->record);
    if (!detail.instructions || !detail.cycles)
        return;
    uint64_t hundredths = UINT64_C(100) * detail.instructions / detail.cycles;
    output_printf(line->out, " \t IPC: %" PRIu64 ".%02" PRIu64 " (%u/%u) ", hundredths / 100, hundredths % 100,
                  detail.instructions, detail.cycles);
}
