#include "view/report/keys/cells.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/sample_words.h"

struct cell identify_captured(const struct key_source *source)
{
    return (struct cell){source->captured};
}

struct cell identify_nothing(UNUSED const struct key_source *source)
{
    return (struct cell){0};
}

struct output *begin_text(const struct key_source *source)
{
    source->order->state->scratch.size = 0;
    return &source->order->state->scratch;
}

struct cell text_cell(const struct key_source *source)
{
    struct key_state *state = source->order->state;
    return (struct cell){{intern_string(&state->texts, output_string(&state->scratch))}};
}

int compare_numbers(const struct cell *a, const struct cell *b)
{
    int64_t first = (int64_t)a->identity.number, second = (int64_t)b->identity.number;
    return (first > second) - (first < second);
}

int compare_numbers_downward(const struct cell *a, const struct cell *b)
{
    return -compare_numbers(a, b);
}

static int compare_names(const char *a, const char *b)
{
    return a && b && a != b ? strcmp(a, b) : !a - !b;
}

int compare_texts(const struct cell *a, const struct cell *b)
{
    return compare_names(a->identity.object, b->identity.object);
}

static int compare_texts_downward(const struct cell *a, const struct cell *b)
{
    return -compare_texts(a, b);
}

size_t text_width(const struct cell *cell)
{
    return cell->identity.object ? strlen(cell->identity.object) : 0;
}

static void print_cut(const char *text, size_t width, struct output *out)
{
    output_bytes(out, text, strnlen(text, width));
}

void print_fitted(const char *text, size_t width, struct output *out)
{
    print_cut(text, width, out);
    output_repeat(out, ' ', (long)(width - strnlen(text, width)));
}

void print_text(const struct cell *cell, size_t width, struct output *out)
{
    print_fitted(cell->identity.object ? cell->identity.object : "[unknown]", width, out);
}

void print_unpadded(const struct cell *cell, size_t width, struct output *out)
{
    print_cut(cell->identity.object, width, out);
}

struct cell module_cell(const struct site *site, size_t width_if_unnamed)
{
    struct cell cell = {{site->module ? site->module->name : NULL}};
    cell.detail.number = max_u64(text_width(&cell), site->function ? 0 : width_if_unnamed);
    return cell;
}

size_t module_width(const struct cell *cell)
{
    return cell->detail.number;
}

char level_letter(uint32_t cpumode)
{
    switch (cpumode) {
    case PERF_RECORD_MISC_KERNEL:
        return 'k';
    case PERF_RECORD_MISC_USER:
        return '.';
    case PERF_RECORD_MISC_GUEST_KERNEL:
        return 'g';
    case PERF_RECORD_MISC_GUEST_USER:
        return 'u';
    default:
        return 'H';
    }
}

struct cell symbol_cell(const struct site *site)
{
    struct cell cell = {{site->function}, {site->function, site->address}, .level = level_letter(site->cpumode)};
    if (!site->function)
        cell.identity = (struct key_value){site->module ? site->module->name : NULL, site->address};
    return cell;
}

int compare_symbols(const struct cell *a, const struct cell *b)
{
    const struct function *first = a->detail.object, *second = b->detail.object;
    if (!first && !second)
        return compare_numbers(a, b);
    return compare_names(first ? first->name : NULL, second ? second->name : NULL);
}

size_t symbol_width(const struct cell *cell)
{
    const struct function *function = cell->detail.object;
    return function ? LEVEL_WIDTH + strlen(function->name) : UNKNOWN_PLACE_WIDTH;
}

void print_level(const struct cell *cell, struct output *out)
{
    output_bytes(out, (char[]){'[', cell->level, ']', ' '}, LEVEL_WIDTH);
}

void print_symbol(const struct cell *cell, size_t width, struct output *out)
{
    const struct function *function = cell->detail.object;
    print_level(cell, out);
    if (!function) {
        output_printf(out, "%#.*" PRIx64, ADDRESS_DIGITS, cell->detail.number);
        return;
    }
    print_cut(function->name, width - LEVEL_WIDTH, out);
    if (function->is_inlined)
        output_text(out, " (inlined)");
}

struct cell with_offset(struct cell cell, struct profile *profile, const struct frame *frame)
{
    const struct function *function = cell.detail.object;
    if (function)
        cell.detail.number = frame_address(profile, frame) - function->start;
    return cell;
}

const char *shown_path(const struct key_source *source, const char *path)
{
    return source->order->options.with_full_paths ? path : text_base_name(path);
}

struct cell line_cell(const struct key_source *source, const struct frame *frame, size_t scope_index)
{
    struct profile *profile = source->order->profile;
    const struct scope *scope = &frame_scopes(profile, frame)->items[scope_index];
    const struct function *function = frame_function(profile, frame);
    struct output *text = begin_text(source);
    if (scope->file)
        output_printf(text, "%s:%" PRIu32, shown_path(source, scope->file), scope->line);
    else if (frame_is_truncation(frame))
        output_text(text, function->name);
    else if (function)
        output_printf(text, "%s+%" PRIu64, function->name, frame_address(profile, frame) - function->start);
    else if (frame->module)
        output_printf(text, "%s[%" PRIx64 "]", frame->module->name, site_at(profile, frame).address);
    else
        output_text(text, "??:0");
    return text_cell(source);
}

void print_page_size(const struct cell *cell, size_t width, struct output *out)
{
    size_t start = out->size;
    page_size_write(out, cell->identity.number);
    pad_from(start, width, out);
}

const struct cell_format other_module_format = {compare_texts_downward, module_width, print_text};
const struct cell_format unpadded_format = {compare_texts, text_width, print_unpadded};
