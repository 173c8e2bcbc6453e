#include "view/script/frame_text.h"

#include <inttypes.h>

#include "base/disarmed.h"
#include "base/text.h"
#include "timeline/marked_lines.h"

enum {
    EXPECTED_TEXT_SIZE = 6 * CACHE_LINE
};

void frame_write_symbol(struct profile *profile, const struct frame *frame, const struct function *function,
                        bool with_offset, struct output *out)
{
    const struct marked_line *python = frame_python_line(profile, frame);
    output_text(out, python ? python->name : function ? function->name : "[unknown]");
    if (function && with_offset && !python) {
        output_text(out, "+0x");
        output_hex(out, frame_address(profile, frame) - function->start, 0);
    }
}

static void write_symbol(struct profile *profile, const struct frame *frame, const struct function *function,
                         field_set fields, struct output *out)
{
    if (!(fields & FIELD(SYM)))
        return;
    output_char(out, ' ');
    frame_write_symbol(profile, frame, function, fields & FIELD(SYMOFF), out);
}

/* In a kernel module it counts from the module's start. */
static uint64_t file_offset(const struct profile *profile, const struct frame *frame)
{
    if (frame->module->kind != MODULE_KERNEL_MODULE)
        return frame->offset;
    const struct space *kernel = timeline_thread(profile_timeline(profile), 0, 0, UINT64_MAX - 1).kernel_space;
    const struct mapping *mapping = space_find(kernel, frame->offset);
    return frame->offset - (mapping && mapping->module == frame->module ? mapping->start : 0);
}

static void write_path(const struct module *module, const struct frame_style *style, struct output *out)
{
    const struct path_options *paths = style->paths;
    const char *file = NULL;
    if ((paths->of_kernel || style->fields & FIELD(DSOFF)) && module->kind == MODULE_KERNEL_MODULE)
        file = module->identity.path;
    else if (paths->of_kernel && module->kind == MODULE_KERNEL && !module->is_guest)
        file = paths->kernel_image;
    if (file)
        output_disarmed(out, file);
    else
        output_text(out, module->path);
}

/* perf has no offset for what it names from kallsyms, which is no object file. */
static bool has_offset(struct profile *profile, const struct frame *frame)
{
    enum module_kind kind = frame->module->kind;
    return kind == MODULE_FILE || kind == MODULE_KERNEL_MODULE ||
           (kind == MODULE_KERNEL && !frame_function(profile, frame));
}

void frame_write_module(struct profile *profile, const struct frame *frame, const struct frame_style *style,
                        struct output *out)
{
    if (!(style->fields & (FIELD(DSO) | FIELD(DSOFF))))
        return;
    if (!frame->module) {
        output_text(out, " ([unknown])");
        return;
    }
    output_text(out, " (");
    write_path(frame->module, style, out);
    if (style->fields & FIELD(DSOFF) && has_offset(profile, frame)) {
        output_text(out, "+0x");
        output_hex(out, file_offset(profile, frame), 0);
    }
    output_char(out, ')');
}

void frame_write_names(struct profile *profile, const struct frame *frame, const struct frame_style *style,
                       struct output *out)
{
    if (style->fields & FIELD(SYM)) /* or the function need not be looked up */
        write_symbol(profile, frame, frame_function(profile, frame), style->fields, out);
    frame_write_module(profile, frame, style, out);
}

void frame_write_source_line(const struct frame_texts *texts, const struct frame *frame, const struct scope *scope,
                             struct output *out)
{
    if (!(texts->style.fields & FIELD(SRCLINE)) || !frame->module)
        return;
    output_text(out, "\n  ");
    if (scope->file)
        output_printf_disarmed(
            out, "%s:%u", texts->style.paths->full_source ? scope->file : text_base_name(scope->file), scope->line);
    else
        output_printf(out, "%s[%" PRIx64 "]", frame->module->name, frame_address(texts->profile, frame));
}

static void render_inlined(const struct frame_texts *texts, const struct frame *frame, const struct scope *scope,
                           uint64_t address, struct output *out)
{
    output_char(out, '\t');
    output_hex(out, address, ADDRESS_WIDTH);
    write_symbol(texts->profile, frame, scope->function, texts->style.fields, out);
    frame_write_source_line(texts, frame, scope, out);
    output_text(out, " (inlined)\n");
}

static void render(const struct frame_texts *texts, const struct frame *frame, uint64_t address, struct output *out)
{
    const struct frame_style *style = &texts->style;
    const struct scope *scope = NULL;
    if (style->with_inlined || style->fields & FIELD(SRCLINE)) {
        const struct frame_scopes *scopes = frame_scopes(texts->profile, frame);
        scope = scopes->items;
        for (; style->with_inlined && scope < scopes->items + scopes->count - 1; scope++)
            render_inlined(texts, frame, scope, address, out);
    }
    output_char(out, style->in_call_chain ? '\t' : ' ');
    output_hex(out, address, ADDRESS_WIDTH);
    frame_write_names(texts->profile, frame, style, out);
    if (scope)
        frame_write_source_line(texts, frame, scope, out);
    if (style->in_call_chain)
        output_char(out, '\n');
}

/* Another process may have the same code at another address. */
static void change_address(struct frame_text *text, uint64_t address)
{
    char digits[ADDRESS_WIDTH];
    memset(digits, ' ', sizeof digits);
    text->address = address;
    char *digit = digits + sizeof digits;
    do
        *--digit = "0123456789abcdef"[address & 15];
    while (address >>= 4);

    for (char *before = text->bytes; before; before = strchr(before + 1, '\t'))
        memcpy(before + 1, digits, sizeof digits);
}

void frame_texts_write_anew(struct frame_texts *texts, uint32_t id, uint64_t address, struct output *out)
{
    if (id >= texts->by_frame.count)
        vec_resize(&texts->by_frame, (size_t)id + 1);
    struct frame_text *text = &texts->by_frame.items[id];
    if (text->bytes) {
        change_address(text, address);
        output_bytes(out, text->bytes, text->size);
        return;
    }
    struct output *scratch = &texts->scratch;
    scratch->size = 0;
    render(texts, brief_frame(texts->profile, id), address, scratch);
    output_bytes(out, scratch->data, scratch->size);
    if (text->was_met)
        *text = (struct frame_text){arena_copy(&texts->arena, scratch->data, scratch->size), address,
                                    (uint32_t)scratch->size};
    text->was_met = true;
}

void frame_texts_expect(const struct frame_texts *texts, const struct brief *samples, size_t count)
{
    size_t known = texts->by_frame.count;
    for (size_t i = 0; i < count; i++)
        frame_texts_expect_id(texts, samples[i].leaf_id);
    for (size_t i = 0; known && i < count; i++) {
        const struct frame_text *text = &texts->by_frame.items[min_u64(samples[i].leaf_id, known - 1)];
        /* The same number for every text, since a loop that ends with the text would be mispredicted. */
#pragma GCC unroll 8
        for (size_t offset = 0; offset < EXPECTED_TEXT_SIZE; offset += CACHE_LINE)
            prefetch((const void *)((uintptr_t)text->bytes + min_u64(offset, text->size)));
    }
}

void frame_texts_free(struct frame_texts *texts)
{
    vec_free(&texts->by_frame);
    arena_free(&texts->arena);
    output_free(&texts->scratch);
}
