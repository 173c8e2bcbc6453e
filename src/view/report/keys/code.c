/* What ran: modules, functions, instructions and source lines. */
#include <inttypes.h>

#include "view/report/keys/cells.h"

static struct cell identify_module(const struct key_source *source)
{
    return module_cell(source->site, source->order->options.has_narrow_modules ? 0 : ADDRESS_DIGITS);
}

static struct cell identify_symbol(const struct key_source *source)
{
    return symbol_cell(source->site);
}

static struct cell identify_instruction(const struct key_source *source)
{
    struct cell cell = with_offset(symbol_cell(source->site), source->order->profile, source->site->frame);
    cell.identity.number = cell.detail.number;
    return cell;
}

static int compare_instructions(const struct cell *a, const struct cell *b)
{
    int order = a->detail.object || b->detail.object ? compare_symbols(a, b) : 0;
    return order ? order : compare_numbers_downward(a, b);
}

static void print_instruction(const struct cell *cell, size_t width, struct output *out)
{
    const struct function *function = cell->detail.object;
    print_level(cell, out);
    if (function)
        output_printf(out, "%s+0x%" PRIx64, function->name, cell->detail.number);
    else
        output_printf(out, "%#.*" PRIx64, (int)width - LEVEL_WIDTH, cell->detail.number);
}

static struct cell identify_line(const struct key_source *source)
{
    return line_cell(source, source->site->frame, source->site->scope_index);
}

static struct cell identify_file(const struct key_source *source)
{
    const struct site *site = source->site;
    const char *file = frame_scopes(source->order->profile, site->frame)->items[site->scope_index].file;
    output_text(begin_text(source), file ? shown_path(source, file) : "");
    return text_cell(source);
}

static struct key_value capture_space(const struct observation *observation)
{
    const struct sample *sample = observation->sample;
    return (struct key_value){sample->thread.space, observation->branch ? observation->branch[1] : sample->fields.ip};
}

/* A file may be mapped twice, so the mapping of the sampled instruction is tried first. */
static const struct mapping *mapping_of_site(const struct key_source *source)
{
    const struct frame *frame = source->site->frame;
    if (!frame->module)
        return NULL;
    if (frame->module->kind != MODULE_FILE && frame->module->kind != MODULE_ANONYMOUS) {
        const struct timeline *timeline = profile_timeline(source->order->profile);
        return space_find(timeline_thread(timeline, -1, -1, UINT64_MAX - 1).kernel_space, frame->offset);
    }
    const struct mapping *sampled = space_find(source->captured.object, source->captured.number);
    if (sampled && sampled->module == frame->module &&
        frame->offset - sampled->file_offset < sampled->end - sampled->start)
        return sampled;
    return space_find_offset(source->captured.object, frame->module, frame->offset);
}

static struct cell identify_address(const struct key_source *source)
{
    const struct frame *frame = source->site->frame;
    const struct mapping *mapping =
        frame->module && frame->module->kind == MODULE_FILE ? mapping_of_site(source) : NULL;
    return (struct cell){number_value(mapping ? frame->offset - mapping->file_offset + mapping->start : frame->offset)};
}

DEFINE_FIXED_WIDTH(address_width, 2 + ADDRESS_DIGITS)

static void print_address(const struct cell *cell, size_t width, struct output *out)
{
    output_printf(out, "%-#*" PRIx64, (int)width, cell->identity.number);
}

/* A size is stored plus one, which leaves zero for "unknown". */

static struct cell identify_symbol_size(const struct key_source *source)
{
    const struct function *function = source->site->function;
    return (struct cell){number_value(function ? function->size + 1 : 0)};
}

static struct cell identify_mapping_size(const struct key_source *source)
{
    const struct mapping *mapping = mapping_of_site(source);
    return (struct cell){number_value(mapping ? mapping->end - mapping->start + 1 : 0)};
}

static void print_size(const struct cell *cell, size_t width, struct output *out)
{
    if (cell->identity.number)
        output_unsigned(out, cell->identity.number - 1, (int)width);
    else
        output_padded(out, "unknown", (int)width);
}

static bool is_parent(const struct observation *observation, const struct function *function)
{
    enum {
        MATCHES = 1,
        DIFFERS
    };
    struct key_state *state = observation->order->state;
    struct map *verdicts = &state->workers.items[observation->worker].parent_verdicts;
    if (!map_get(verdicts, function->id).number)
        map_set_number(verdicts, function->id, regexec(&state->parent, function->name, 0, NULL, 0) ? DIFFERS : MATCHES);
    return map_get(verdicts, function->id).number == MATCHES;
}

static struct key_value capture_parent(const struct observation *observation)
{
    const struct sample *sample = observation->sample;
    for (uint32_t i = 0; i < sample->depth; i++) {
        const struct frame *frame = sample->stack[observation->callers_come_first ? sample->depth - 1 - i : i];
        const struct function *function = frame_function(observation->order->profile, frame);
        if (function && is_parent(observation, function))
            return (struct key_value){function->name};
    }
    return (struct key_value){0};
}

static struct cell identify_parent(const struct key_source *source)
{
    const char *name = source->captured.object;
    return (struct cell){{name ? intern_string(&source->order->state->texts, name) : NULL}};
}

static void print_parent(const struct cell *cell, size_t width, struct output *out)
{
    print_fitted(cell->identity.object ? cell->identity.object : "[other]", width, out);
}

/* Only branches could tell the instructions per cycle, but perf prints the column without them too. */
static void print_absent_ipc(UNUSED const struct cell *cell, size_t width, struct output *out)
{
    print_fitted("-      -", width, out);
}

static const struct cell_format module_format = {compare_texts, module_width, print_text};
static const struct cell_format symbol_format = {compare_symbols, symbol_width, print_symbol};
static const struct cell_format instruction_format = {compare_instructions, NULL, print_instruction};
static const struct cell_format address_format = {compare_numbers, address_width, print_address};
static const struct cell_format size_format = {compare_numbers, NULL, print_size};
static const struct cell_format parent_format = {compare_texts, text_width, print_parent};
static const struct cell_format ipc_format = {compare_numbers, NULL, print_absent_ipc};

const struct sort_key code_keys[] = {
    {"dso", "Shared Object", NULL, identify_module, &module_format, KEY_IS_PURE},
    {"symbol", "Symbol", NULL, identify_symbol, &symbol_format, KEY_IS_PURE},
    {"parent", "Parent symbol", capture_parent, identify_parent, &parent_format, KEY_NEEDS_STACKS},
    {"srcline", "Source:Line", NULL, identify_line, &unpadded_format, KEY_NEEDS_FRAMES | KEY_NEEDS_LINES},
    {"srcfile", "Source File", NULL, identify_file, &unpadded_format, KEY_NEEDS_FRAMES | KEY_NEEDS_LINES},
    {"symbol_size", "Symbol size", NULL, identify_symbol_size, &size_format},
    {"dso_size", "DSO size", capture_space, identify_mapping_size, &size_format, KEY_NEEDS_FRAMES},
    {"addr", "Address", capture_space, identify_address, &address_format, KEY_NEEDS_FRAMES},
    {"symoff", "Symbol Offset", NULL, identify_instruction, &instruction_format, KEY_NEEDS_FRAMES},
    {"ipc_null", "IPC   [IPC Coverage]", NULL, identify_nothing, &ipc_format},
    {0},
};
