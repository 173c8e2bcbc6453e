/* The two ends of a branch, and what the processor says of it. */
#include <inttypes.h>

#include "view/report/keys/cells.h"

enum {
    MISPREDICTED = 1 << 0,
    PREDICTED = 1 << 1,
    IN_TRANSACTION = 1 << 2,
    ABORTED = 1 << 3,
};

/* An end is captured as its frame and its address in the process. */
static struct key_value capture_end(const struct observation *observation, uint64_t address)
{
    return (struct key_value){sample_frame_at(observation->sample, address), address};
}

static struct key_value capture_source(const struct observation *observation)
{
    return capture_end(observation, observation->branch[0]);
}

static struct key_value capture_target(const struct observation *observation)
{
    return capture_end(observation, observation->branch[1]);
}

static struct cell identify_module(const struct key_source *source)
{
    struct site site = site_at(source->order->profile, source->captured.object);
    struct cell cell = module_cell(&site, 0);
    if (!site.function && !source->order->options.has_narrow_modules)
        cell.detail.number = ADDRESS_DIGITS;
    return cell;
}

/* Only a mapping tells at which level an end ran. As in perf, unknown ends are told apart by their addresses. */
static struct cell identify_symbol(const struct key_source *source)
{
    struct site site = site_at(source->order->profile, source->captured.object);
    if (!site.module)
        site.cpumode = PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    struct cell cell = symbol_cell(&site);
    if (!site.function)
        cell.identity.number = source->captured.number;
    return cell;
}

static int compare_ends(const struct cell *a, const struct cell *b)
{
    const struct function *first = a->detail.object, *second = b->detail.object;
    return first && second ? compare_u64(first->start, second->start) : compare_symbols(a, b);
}

static struct cell identify_address(const struct key_source *source)
{
    const struct frame *frame = source->captured.object;
    struct site site = site_at(source->order->profile, frame);
    struct cell cell = with_offset(symbol_cell(&site), source->order->profile, frame);
    cell.identity.number = source->captured.number;
    return cell;
}

static int compare_addresses(const struct cell *a, const struct cell *b)
{
    int order = !b->detail.object - !a->detail.object;
    return order ? order : compare_numbers(a, b);
}

static void print_address(const struct cell *cell, size_t width, struct output *out)
{
    print_symbol(cell, width, out);
    if (cell->detail.object && cell->detail.number)
        output_printf(out, "+0x%" PRIx64, cell->detail.number);
}

static struct cell identify_line(const struct key_source *source)
{
    return line_cell(source, source->captured.object, 0);
}

static struct key_value capture_prediction(const struct observation *observation)
{
    uint64_t flags = observation->branch[2] & (MISPREDICTED | PREDICTED);
    return (struct key_value){flags & MISPREDICTED ? "Y" : "N", flags};
}

static struct key_value capture_abort(const struct observation *observation)
{
    return (struct key_value){observation->branch[2] & ABORTED ? "A" : "."};
}

static struct key_value capture_transaction(const struct observation *observation)
{
    return (struct key_value){observation->branch[2] & IN_TRANSACTION ? "T" : "."};
}

static struct key_value capture_cycles(const struct observation *observation)
{
    return number_value(branch_cycles(observation->branch));
}

static void print_cycles(const struct cell *cell, size_t width, struct output *out)
{
    if (cell->identity.number)
        output_unsigned(out, cell->identity.number, -(int)width);
    else
        print_fitted("-", width, out);
}

/* Instructions per cycle would take a disassembly of each block. */
static void print_unknown_ipc(UNUSED const struct cell *cell, size_t width, struct output *out)
{
    print_fitted("-", width, out);
}

static const struct cell_format symbol_format = {compare_ends, symbol_width, print_symbol};
static const struct cell_format line_format = {compare_texts, text_width, print_text};
static const struct cell_format ipc_format = {compare_numbers, NULL, print_unknown_ipc};
static const struct cell_format address_format = {compare_addresses, symbol_width, print_address};
static const struct cell_format flag_format = {compare_texts, NULL, print_text};
static const struct cell_format cycles_format = {compare_numbers_downward, NULL, print_cycles};

const struct sort_key branch_keys[] = {
    {"dso_from", "Source Shared Object", capture_source, identify_module, &other_module_format, KEY_NEEDS_BRANCHES},
    {"dso_to", "Target Shared Object", capture_target, identify_module, &other_module_format, KEY_NEEDS_BRANCHES},
    {"symbol_from", "Source Symbol", capture_source, identify_symbol, &symbol_format, KEY_NEEDS_BRANCHES},
    {"symbol_to", "Target Symbol", capture_target, identify_symbol, &symbol_format, KEY_NEEDS_BRANCHES},
    {"mispredict", "Branch Mispredicted", capture_prediction, identify_captured, &flag_format, KEY_NEEDS_BRANCHES},
    {"abort", "Transaction abort", capture_abort, identify_captured, &flag_format, KEY_NEEDS_BRANCHES},
    {"in_tx", "Branch in transaction", capture_transaction, identify_captured, &flag_format, KEY_NEEDS_BRANCHES},
    {"cycles", "Basic Block Cycles", capture_cycles, identify_captured, &cycles_format, KEY_NEEDS_BRANCHES},
    {"srcline_from", "From Source:Line", capture_source, identify_line, &line_format,
     KEY_NEEDS_BRANCHES | KEY_NEEDS_LINES},
    {"srcline_to", "To Source:Line", capture_target, identify_line, &line_format, KEY_NEEDS_BRANCHES | KEY_NEEDS_LINES},
    {"addr_from", "Source Address", capture_source, identify_address, &address_format, KEY_NEEDS_BRANCHES},
    {"addr_to", "Target Address", capture_target, identify_address, &address_format, KEY_NEEDS_BRANCHES},
    {"ipc_lbr", "IPC   [IPC Coverage]", NULL, identify_nothing, &ipc_format, KEY_NEEDS_BRANCHES},
    {0},
};
