#include "view/report/print_tree.h"

#include <inttypes.h>

#include "base/text.h"
#include "perfdata/python_mark.h"
#include "view/report/color.h"

enum {
    MARGIN = 12,
    INDENT = 11, /* of each level, with its bar */
    FLAT_MARGIN = 16,
    LONGEST_NAME = 1023, /* perf cuts the names of templates there */
};

struct tree_printer {
    const struct graph_style *style;
    const struct site_table *sites;
    uint64_t event_total;
    bool is_colored;
    struct output *out;
    struct output prefix; /* what each line at this level starts with */
};

static void print_position(const struct site *site, enum graph_grain grain, struct output *out)
{
    if (site->file)
        output_printf(out, " %s:%" PRIu32, text_base_name(site->file), site->line);
    else if (grain == GRAIN_ADDRESS)
        output_printf(out, " +%" PRIu64, site->address);
    else
        output_text(out, " ??:0");
}

void call_tree_print_site(const struct site *site, enum graph_grain grain, struct output *out)
{
    if (site->function && site->module->kind == MODULE_PYTHON) {
        AUTO_FREE char *name = python_frame_name(site->function->mangled, site->module->path, site->line);
        output_text(out, name);
        return;
    }
    if (!site->function) {
        output_text(out, site->address ? "0x" : "");
        output_hex(out, site->address, 0);
        return;
    }
    output_bytes(out, site->function->name, strnlen(site->function->name, LONGEST_NAME));
    if (grain != GRAIN_FUNCTION)
        print_position(site, grain, out);
    if (site->function->is_inlined)
        output_text(out, " (inlined)");
}

static void print_site(const struct tree_printer *printer, uint32_t id)
{
    call_tree_print_site(site_by_id(printer->sites, id), printer->style->grain, printer->out);
}

static void print_value(const struct tree_printer *printer, struct amount amount, uint64_t whole)
{
    if (printer->style->value == VALUE_PERCENT)
        color_print_percent(percent_of(amount.weight, whole), "", 0, printer->is_colored, printer->out);
    else
        output_unsigned(printer->out, printer->style->value == VALUE_COUNT ? amount.samples : amount.weight, 0);
}

static void start_line(const struct tree_printer *printer, const char *text)
{
    output_bytes(printer->out, printer->prefix.data, printer->prefix.size);
    output_text(printer->out, text);
}

/* Ends the line that is begun with the first site, and gives each of the others a line. */
static void print_run(const struct tree_printer *printer, const uint32_t *sites, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (i)
            start_line(printer, "");
        print_site(printer, sites[i]);
        output_char(printer->out, '\n');
    }
}

static void start_branch(const struct tree_printer *printer, bool is_last, struct amount amount, uint64_t whole)
{
    start_line(printer, is_last ? " --" : "|--");
    print_value(printer, amount, whole);
    output_text(printer->out, "--");
}

static struct amount amount_less(struct amount a, struct amount b)
{
    return (struct amount){a.weight - b.weight, a.samples - b.samples};
}

/* `below` is what the branches are shares of in a fractal, where "[...]" stands for those that are left out. */
static void print_branches(struct tree_printer *printer, const struct call_node *node, struct amount below)
{
    bool is_fractal = printer->style->shape == GRAPH_FRACTAL;
    uint64_t whole = is_fractal ? below.weight : printer->event_total;
    uint64_t limit = printer->style->print_limit ? printer->style->print_limit : UINT64_MAX;
    struct amount rest = below;
    for (size_t i = 0; i < node->child_count && i < limit; i++) {
        const struct call_node *child = &node->children[i];
        rest = amount_less(rest, child->total);
        bool is_last = i + 1 == node->child_count && !(is_fractal && rest.weight);
        start_line(printer, "|          \n");
        start_branch(printer, is_last, child->total, whole);

        output_char(&printer->prefix, is_last ? ' ' : '|');
        output_repeat(&printer->prefix, ' ', INDENT - 1);
        print_run(printer, child->sites, child->length);
        print_branches(printer, child, amount_less(child->total, child->own));
        printer->prefix.size -= INDENT;
    }
    if (is_fractal && rest.weight && rest.weight != below.weight) {
        start_branch(printer, true, rest, whole);
        output_text(printer->out, "[...]\n");
    }
}

/* A trunk that carries the whole entry needs no figure. As in perf, its first site is left out under an entry
 * that starts with a function's name, which is mostly the same. */
static void print_graph(struct tree_printer *printer, const struct call_node *node, const struct report *report,
                        const struct entry *entry)
{
    size_t size_before = printer->out->size;
    struct amount whole = {report_weight(report, entry->charges), node->total.samples};
    output_repeat(&printer->prefix, ' ', MARGIN);
    if (node->child_count == 1 && node->children->total.weight == whole.weight) {
        node = node->children;
        size_t skipped = report->plan->starts_with_symbol;
        if (node->length > skipped) {
            start_line(printer, "|\n");
            start_line(printer, "---");
            output_text(&printer->prefix, "   ");
            print_run(printer, node->sites + skipped, node->length - skipped);
        }
    }
    print_branches(printer, node, whole);
    if (printer->out->size != size_before)
        output_char(printer->out, '\n');
}

struct ending {
    const struct call_node *node;
    size_t ordinal;
};

struct ending_list {
    VEC(struct ending) endings;
};

static void find_endings(const struct call_node *node, uint64_t minimum, struct ending_list *list)
{
    if (node->own.weight && node->own.weight >= minimum) {
        struct ending ending = {node, list->endings.count};
        vec_push(&list->endings, ending);
    }
    for (size_t i = 0; i < node->child_count; i++)
        find_endings(&node->children[i], minimum, list);
}

static int compare_endings(const void *first, const void *second)
{
    const struct ending *a = first, *b = second;
    int order = compare_u64(b->node->own.weight, a->node->own.weight);
    return order ? order : compare_u64(a->ordinal, b->ordinal);
}

/* Every site from the root to the end of the node. */
static void print_whole_chain(const struct tree_printer *printer, const struct call_node *node)
{
    if (!node->parent)
        return;
    print_whole_chain(printer, node->parent);
    for (size_t i = 0; i < node->length; i++) {
        if (printer->style->shape == GRAPH_FOLDED) {
            output_char(printer->out, i || node->parent->parent ? ';' : ' ');
        } else {
            output_char(printer->out, '\n');
            output_repeat(printer->out, ' ', FLAT_MARGIN);
        }
        print_site(printer, node->sites[i]);
    }
}

static void print_chains(const struct tree_printer *printer, const struct call_node *root)
{
    bool is_flat = printer->style->shape == GRAPH_FLAT;
    struct ending_list list = {0};
    find_endings(root, call_tree_minimum(printer->style, printer->event_total), &list);
    vec_sort(&list.endings, compare_endings);
    if (printer->style->print_limit)
        list.endings.count = min_u64(list.endings.count, printer->style->print_limit);

    vec_foreach (ending, &list.endings) {
        output_repeat(printer->out, ' ', is_flat ? INDENT : 0);
        print_value(printer, ending->node->own, printer->event_total);
        print_whole_chain(printer, ending->node);
        output_text(printer->out, is_flat ? "\n\n" : "\n");
    }
    vec_free(&list.endings);
}

void call_tree_print(const struct call_node *root, const struct columns *columns, const struct entry *entry,
                     struct output *out)
{
    if (!root->child_count)
        return;
    const struct report *report = columns->report;
    struct tree_printer printer = {&report->plan->graph, &report->paths->sites,
                                   columns->section->members.items[0].total.weight, columns->style->is_colored, out};
    if (printer.style->shape == GRAPH_FLAT || printer.style->shape == GRAPH_FOLDED)
        print_chains(&printer, root);
    else
        print_graph(&printer, root, report, entry);
    output_free(&printer.prefix);
}
