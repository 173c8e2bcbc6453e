#include "view/report/verbose.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/report/keys/cells.h"

enum {
    ADDRESS_WIDTH = 2 + ADDRESS_DIGITS,
    PREFIX_WIDTH = ADDRESS_WIDTH + 3, /* with the origin between blanks */
};

static struct cell identify_path(const struct key_source *source)
{
    const struct site *site = source->site;
    struct cell cell = {{site->module ? site->module->path : NULL}};
    bool is_narrow = site->function || source->order->options.has_narrow_modules;
    cell.detail.number = max_u64(text_width(&cell), is_narrow ? 0 : ADDRESS_DIGITS);
    return cell;
}

/* perf's letters for the kernel's list of names, for a file, and for neither. */
static char origin_of_names(const struct site *site)
{
    struct module *module = site->frame->module;
    if (module && module->kind == MODULE_FILE)
        return module_binary(module) ? 'd' : '!';
    return site->function ? 'k' : '!';
}

static struct cell identify_place(const struct key_source *source)
{
    struct cell cell = symbol_cell(source->site);
    if (source->site->function)
        cell.detail.number = source->site->frame->offset;
    cell.origin = origin_of_names(source->site);
    return cell;
}

static size_t place_width(const struct cell *cell)
{
    return symbol_width(cell) + (cell->detail.object ? PREFIX_WIDTH : 0);
}

static void print_place(const struct cell *cell, size_t width, struct output *out)
{
    output_printf(out, "%-#*" PRIx64 " %c ", ADDRESS_WIDTH, cell->detail.number, cell->origin);
    print_symbol(cell, max_u64(width, PREFIX_WIDTH + LEVEL_WIDTH) - PREFIX_WIDTH, out);
}

static const struct cell_format path_format = {compare_texts, module_width, print_text};
static const struct cell_format place_format = {compare_symbols, place_width, print_place};

static const struct sort_key verbose_keys[] = {
    {"dso", "Shared Object", NULL, identify_path, &path_format},
    {"symbol", "Symbol", NULL, identify_place, &place_format, KEY_NEEDS_FRAMES},
};

void sort_order_make_verbose(struct sort_order *order)
{
    for (size_t i = 0; i < order->count; i++) {
        for (const struct sort_key *key = verbose_keys; key < verbose_keys + ARRAY_SIZE(verbose_keys); key++) {
            if (!order->keys[i]->event && text_equals(order->keys[i]->name, key->name)) {
                order->keys[i] = key;
                order->traits |= key->traits;
            }
        }
    }
}
