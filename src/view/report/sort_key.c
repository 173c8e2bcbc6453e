#include "view/report/sort_key.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"

#define ADDRESS_DIGITS 16
#define LEVEL_WIDTH 4 /* "[k] " */
#define TID_WIDTH 8   /* with its colon */

/* Exactly that wide, cut or padded. */
static void print_fitted(const char *text, size_t width, struct output *out)
{
    size_t length = strnlen(text, width);
    output_bytes(out, text, length);
    output_repeat(out, ' ', (long)(width - length));
}

/* What is unknown comes last. */
static int compare_names(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !a - !b;
}

static int compare_texts(const struct cell *a, const struct cell *b)
{
    return compare_names(a->identity.object, b->identity.object);
}

static int compare_numbers(const struct cell *a, const struct cell *b)
{
    return compare_u64(a->identity.number, b->identity.number);
}

static void print_text(const struct cell *cell, size_t width, struct output *out)
{
    print_fitted(cell->identity.object ? cell->identity.object : "[unknown]", width, out);
}

static struct cell identify_number(const struct key_source *source)
{
    return (struct cell){{.number = source->captured.number}, {.pointer = (void *)source->last_comm}};
}

/* Commands and threads. perf sizes both columns by the last name that a thread had. */

static union map_value capture_comm(const struct observation *observation)
{
    return (union map_value){.pointer = (void *)observation->sample->thread.comm};
}

static struct cell identify_comm(const struct key_source *source)
{
    return (struct cell){{.object = source->captured.pointer}, {.pointer = (void *)source->last_comm}};
}

static size_t comm_width(const struct cell *cell)
{
    return strlen(cell->detail.pointer);
}

static union map_value capture_tid(const struct observation *observation)
{
    return (union map_value){.number = (uint32_t)observation->sample->fields.tid};
}

static size_t thread_width(const struct cell *cell)
{
    return TID_WIDTH + comm_width(cell);
}

static void print_thread(const struct cell *cell, size_t width, struct output *out)
{
    output_signed(out, (int32_t)cell->identity.number, TID_WIDTH - 1);
    output_char(out, ':');
    print_fitted(cell->detail.pointer, width - TID_WIDTH, out);
}

/* Modules. The detail is the width that perf gives the column, which follows from whether the function is known. */

static struct cell module_cell(const struct site *site)
{
    const char *name = site->module ? site->module->name : NULL;
    return (struct cell){{.object = name}, {max_u64(name ? strlen(name) : 0, site->function ? 0 : ADDRESS_DIGITS)}};
}

static struct cell identify_module(const struct key_source *source)
{
    return module_cell(source->site);
}

static size_t module_width(const struct cell *cell)
{
    return cell->detail.number;
}

/* Functions. The identity is a function alone, or else a module's name and an address. The detail is the level,
 * and says which of the two it is. */

#define HAS_FUNCTION 0x100

static char level_letter(uint32_t cpumode)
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

static struct cell symbol_cell(const struct site *site)
{
    uint64_t level = (uint64_t)level_letter(site->cpumode);
    if (site->function)
        return (struct cell){{.object = site->function}, {level | HAS_FUNCTION}};
    return (struct cell){{site->module ? site->module->name : NULL, site->address}, {level}};
}

static struct cell identify_symbol(const struct key_source *source)
{
    return symbol_cell(source->site);
}

static const struct function *function_in(const struct cell *cell)
{
    return cell->detail.number & HAS_FUNCTION ? cell->identity.object : NULL;
}

static int compare_symbols(const struct cell *a, const struct cell *b)
{
    const struct function *first = function_in(a), *second = function_in(b);
    if (!first && !second)
        return compare_numbers(a, b);
    return compare_names(first ? first->name : NULL, second ? second->name : NULL);
}

static size_t symbol_width(const struct cell *cell)
{
    return LEVEL_WIDTH + (function_in(cell) ? strlen(function_in(cell)->name) : strlen("0x") + ADDRESS_DIGITS);
}

static void print_symbol(const struct cell *cell, UNUSED size_t width, struct output *out)
{
    const struct function *function = function_in(cell);
    output_bytes(out, (char[]){'[', (char)cell->detail.number, ']', ' '}, LEVEL_WIDTH);
    if (!function) {
        output_printf(out, "%#.*" PRIx64, ADDRESS_DIGITS, cell->identity.number);
        return;
    }
    output_text(out, function->name);
    if (function->is_inlined)
        output_text(out, " (inlined)");
}

/* Processors. */

static union map_value capture_cpu(const struct observation *observation)
{
    return (union map_value){.number = (uint32_t)observation->sample->fields.cpu};
}

static void print_cpu(const struct cell *cell, size_t width, struct output *out)
{
    output_printf(out, "%.*d", (int)width, (int32_t)cell->identity.number);
}

/* Branches. The target of a branch is its site, but only a mapping tells at which level either end ran. */

static union map_value capture_source(const struct observation *observation)
{
    return (union map_value){.pointer = (void *)sample_frame_at(observation->sample, observation->branch[0])};
}

static struct cell branch_module_cell(struct site site)
{
    struct cell cell = module_cell(&site);
    if (!site.function)
        cell.detail.number = ADDRESS_DIGITS;
    return cell;
}

static struct cell identify_source_module(const struct key_source *source)
{
    return branch_module_cell(site_at(source->profile, source->captured.pointer));
}

static struct cell identify_target_module(const struct key_source *source)
{
    return branch_module_cell(*source->site);
}

static struct cell branch_end_cell(struct site site)
{
    if (!site.module)
        site.cpumode = PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    return symbol_cell(&site);
}

static struct cell identify_source_symbol(const struct key_source *source)
{
    return branch_end_cell(site_at(source->profile, source->captured.pointer));
}

static struct cell identify_target_symbol(const struct key_source *source)
{
    return branch_end_cell(*source->site);
}

static union map_value capture_cycles(const struct observation *observation)
{
    return (union map_value){.number = (uint16_t)(observation->branch[2] >> 4)};
}

static void print_cycles(const struct cell *cell, size_t width, struct output *out)
{
    if (cell->identity.number)
        output_unsigned(out, cell->identity.number, -(int)width);
    else
        print_fitted("-", width, out);
}

static const struct cell_format comm_format = {compare_texts, comm_width, print_text};
static const struct cell_format thread_format = {compare_numbers, thread_width, print_thread};
static const struct cell_format module_format = {compare_texts, module_width, print_text};
static const struct cell_format symbol_format = {compare_symbols, symbol_width, print_symbol};
static const struct cell_format cpu_format = {compare_numbers, NULL, print_cpu};
static const struct cell_format cycles_format = {compare_numbers, NULL, print_cycles};

/* A prefix names the first key that it fits. */
static const struct sort_key sort_keys[] = {
    {"pid", "    Pid:Command", capture_tid, identify_number, &thread_format},
    {"comm", "Command", capture_comm, identify_comm, &comm_format},
    {"dso", "Shared Object", NULL, identify_module, &module_format},
    {"symbol", "Symbol", NULL, identify_symbol, &symbol_format},
    {"cpu", "CPU", capture_cpu, identify_number, &cpu_format},
    {"dso_from", "Source Shared Object", capture_source, identify_source_module, &module_format, true},
    {"dso_to", "Target Shared Object", NULL, identify_target_module, &module_format, true},
    {"symbol_from", "Source Symbol", capture_source, identify_source_symbol, &symbol_format, true},
    {"symbol_to", "Target Symbol", NULL, identify_target_symbol, &symbol_format, true},
    {"cycles", "Basic Block Cycles", capture_cycles, identify_number, &cycles_format, true},
};
_Static_assert(ARRAY_SIZE(sort_keys) <= MAX_SORT_KEYS, "an order can hold every key once");

static struct error *refuse_key(const char *word)
{
    CLEANUP(output_free) struct output names = {0};
    for (size_t i = 0; i < ARRAY_SIZE(sort_keys); i++)
        output_printf(&names, "%s%s", i ? ", " : "", sort_keys[i].name);
    return error_hint(error_new("sear has no sort key '%s'", word), "The keys are %s.", output_string(&names));
}

static struct error *add_key(struct sort_order *order, const char *word, bool counts_branches)
{
    const struct sort_key *key = sort_keys;
    while (strncasecmp(key->name, word, strlen(word)) != 0)
        if (++key == sort_keys + ARRAY_SIZE(sort_keys))
            return refuse_key(word);
    if (key->needs_branches && !counts_branches)
        return error_hint(error_new("the sort key '%s' is for a report on branches", key->name),
                          "It needs a recording with branch stacks, and no --no-branch-stack.");

    for (size_t i = 0; i < order->count; i++)
        if (order->keys[i] == key)
            return NULL;
    order->keys[order->count++] = key;
    return NULL;
}

static struct error *add_keys(struct sort_order *order, const char *text, bool counts_branches)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = NULL;
    for (char *word = strtok_r(copy, "+, ", &rest); word; word = strtok_r(NULL, ", ", &rest))
        TRY(add_key(order, word, counts_branches));
    return NULL;
}

struct error *sort_order_parse(struct sort_order *order, const char *text, bool counts_branches)
{
    order->count = 0;
    if (!text || *text == '+')
        TRY(add_keys(order, counts_branches ? "comm,dso_from,symbol_from,symbol_to,cycles" : "comm,dso,symbol",
                     counts_branches));
    TRY(add_keys(order, text ? text : "", counts_branches));
    return order->count ? NULL : error_new("the list of sort keys is empty");
}
