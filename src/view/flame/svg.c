#include "view/flame/svg.h"

#include <inttypes.h>
#include <math.h>

#include "base/decimal.h"
#include "base/parallel.h"
#include "view/flame/prune.h"
#include "view/flame/short_name.h"
#include "view/flame/xml.h"

static const unsigned char style_sheet[] = {
#include "flame.css.inc"
};
static const unsigned char script[] = {
#include "flame.js.inc"
};

/* In pixels. The script reads those that it needs from the file. */
enum {
    WIDTH = 1200,
    MARGIN = 12,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    HEADER_HEIGHT = 84,
    ROW_HEIGHT = 17,
    CHARACTER_WIDTH = 7,
    LABEL_INSET = 3
};

enum {
    SHADES = 4,
    LONGEST_TITLE = 80,
    LONGEST_TOOLTIP = 200,
    LONGEST_GONE_NAME = 26,
    PICTURE_BYTES = 700 * 1000,
    BYTES_PER_DRAWN_FRAME = 140,
    TREE_BYTES = 1200 * 1000,
    BYTES_PER_STORED_FRAME = 10,
    BYTES_PER_CHANGE = 20,
    MOST_NUMBERS_IN_LINE = 5
};

struct picture {
    const struct flame_tree *tree;
    const struct flame_diff *diff; /* or NULL */
    const char *const *classes, *const *legends;
    size_t class_count;
};

static size_t class_of(const struct picture *picture, uint32_t node)
{
    return picture->diff ? (size_t)tint_of(picture->diff->nodes[node].judgement)
                         : picture->tree->nodes.items[node].kind;
}

static uint32_t next_kept(const struct flame_tree *tree, const bool *is_kept, uint32_t node)
{
    node = flame_tree_next(tree, node);
    while (!is_kept[node])
        node = flame_tree_skip(tree, node);
    return node;
}

/* Tells neighbours apart, and is the same for a function in every graph. */
static unsigned shade_of(struct interned name)
{
    unsigned sum = 0;
    for (size_t i = 0; i < min_u64(name.size, LONGEST_TOOLTIP); i++)
        sum += ((const uint8_t *)name.bytes)[i];
    return sum % SHADES;
}

static void write_count(struct output *out, uint64_t count)
{
    uint64_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    output_unsigned(out, count / unit, 0);
    while (unit /= 1000) {
        output_char(out, ',');
        output_zero_padded(out, count / unit % 1000, 3);
    }
}

static void write_weight(struct output *out, const struct flame_measure *measure, uint64_t weight)
{
    if (!measure->is_time) {
        write_count(out, weight / flame_scale(measure));
        flame_write_fraction(measure, weight, out);
    } else {
        bool is_long = weight >= 1000000000;
        decimal_write(out, (double)weight / (is_long ? 1e9 : 1e6), 0, 2);
        output_text(out, is_long ? " s" : " ms");
    }
}

static const char *unit_of(const struct flame_measure *measure)
{
    return measure->event ? measure->event : "samples";
}

/* Stacks without width cannot be drawn, so the legend accounts for them. */
static void write_gone(struct output *out, const struct picture *picture, size_t x)
{
    const struct flame_diff *diff = picture->diff;
    struct interned name = flame_node_name(picture->tree, &picture->tree->nodes.items[diff->largest_gone]);
    output_printf(out, "<text class=\"legend\" x=\"%zu\" y=\"70\">Not seen now: %.2f%% of before, %.2f%% in ", x,
                  flame_diff_percent_of_old(diff, diff->gone),
                  flame_diff_percent_of_old(diff, diff->nodes[diff->largest_gone].old_total));
    xml_write_text(out, name.bytes, name.size, LONGEST_GONE_NAME);
    output_text(out, "</text>\n");
}

static void write_subtitle(struct output *out, const struct picture *picture)
{
    const struct flame_tree *tree = picture->tree;
    const struct flame_measure *measure = &tree->measure;
    output_printf(out, "<text id=\"subtitle\" x=\"%d\" y=\"48\">", MARGIN);
    if (flame_tree_is_empty(tree)) {
        output_text(out, "There are no samples to draw</text>\n");
        return;
    }
    output_printf(out, "Width is %s: ", measure->is_time ? "time" : "a count");
    write_weight(out, measure, tree->nodes.items[FLAME_ROOT].total);
    output_text(out, measure->is_time ? " of " : " ");
    xml_write_text(out, unit_of(measure), strlen(unit_of(measure)), LONGEST_TITLE);
    if (measure->samples) {
        output_text(out, " in ");
        write_count(out, measure->samples);
        output_text(out, measure->samples == 1 ? " sample" : " samples");
    }
    if (picture->diff) {
        output_text(out, ". Before: ");
        write_weight(out, &picture->diff->old_measure, picture->diff->nodes[FLAME_ROOT].old_total);
        output_text(out, ". ");
        flame_diff_write_total(picture->diff, out);
    }
    output_text(out, "</text>\n");
}

static void write_legend(struct output *out, const struct picture *picture)
{
    bool is_used[FLAME_KIND_COUNT] = {0};
    vec_foreach (node, &picture->tree->nodes)
        is_used[node->kind] = true;
    size_t x = MARGIN;
    for (size_t kind = 0; kind < picture->class_count; kind++) {
        if (!picture->diff && !is_used[kind])
            continue;
        output_printf(out,
                      "<rect class=\"%s\" x=\"%zu\" y=\"60\" width=\"11\" height=\"11\" rx=\"2\"/>"
                      "<text class=\"legend\" x=\"%zu\" y=\"70\">%s</text>\n",
                      picture->classes[kind], x, x + 15, picture->legends[kind]);
        x += 34 + CHARACTER_WIDTH * strlen(picture->legends[kind]);
    }
    if (picture->diff && picture->diff->gone)
        write_gone(out, picture, x);
}

static void write_header(struct output *out, const struct picture *picture, const char *title)
{
    output_printf(out,
                  "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n"
                  "<text id=\"title\" x=\"%d\" y=\"28\">",
                  HEADER_HEIGHT - 4, MARGIN);
    xml_write_text(out, title, strlen(title), LONGEST_TITLE);
    output_text(out, "</text>\n");
    write_subtitle(out, picture);
    write_legend(out, picture);
    output_text(out, "</g>\n");
}

static void write_change(struct output *out, const struct flame_diff *diff, const struct node_change *change)
{
    output_text(out, "; before ");
    write_weight(out, &diff->old_measure, change->old_total);
    output_printf(out, ", %.2f%%; %s", flame_diff_percent_of_old(diff, change->old_total),
                  verdict_in_picture(change->judgement.verdict));
}

static void draw_frame(struct output *out, const struct picture *picture, uint32_t index, double x, uint32_t y)
{
    const struct flame_tree *tree = picture->tree;
    const struct flame_node *node = &tree->nodes.items[index];
    uint64_t all = tree->nodes.items[FLAME_ROOT].total;
    double share = all ? (double)node->total / (double)all : 1, width = share * GRAPH_WIDTH;
    struct interned name = flame_node_name(tree, node);
    output_printf(out, "<rect class=\"%s s%u\" x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\"><title>",
                  picture->classes[class_of(picture, index)], shade_of(name), x, y, width > 2 ? width - 0.6 : width,
                  ROW_HEIGHT - 1);
    xml_write_text(out, name.bytes, name.size, LONGEST_TOOLTIP);
    output_text(out, " (");
    write_weight(out, &tree->measure, node->total);
    output_printf(out, ", %.2f%%", 100 * share);
    if (picture->diff)
        write_change(out, picture->diff, &picture->diff->nodes[index]);
    output_text(out, ")</title></rect>");

    int room = ((int)width - LABEL_INSET) / CHARACTER_WIDTH;
    if (room >= 3) {
        output_printf(out, "<text x=\"%.1f\" y=\"%u\">", x + LABEL_INSET, y + ROW_HEIGHT - 5);
        CLEANUP(output_free) struct output label = {0};
        short_name_write(&label, name.bytes, (size_t)room);
        xml_write_text(out, output_string(&label), label.size, (size_t)room);
        output_text(out, "</text>");
    }
    output_char(out, '\n');
}

static void draw_frames(struct output *out, const struct picture *picture, const bool *is_drawn, uint32_t rows)
{
    const struct flame_tree *tree = picture->tree;
    const struct flame_node *nodes = tree->nodes.items;
    double scale = GRAPH_WIDTH / (double)max_u64(nodes[FLAME_ROOT].total, 1);
    AUTO_FREE double *next_x = xcalloc(rows + 1, sizeof *next_x);
    next_x[0] = MARGIN;
    output_text(out, "<g id=\"frames\">\n");
    uint32_t index = FLAME_ROOT;
    do {
        const struct flame_node *node = &nodes[index];
        double x = next_x[node->depth];
        next_x[node->depth] += (double)node->total * scale;
        if (is_drawn[index]) {
            next_x[node->depth + 1] = x;
            draw_frame(out, picture, index, x, HEADER_HEIGHT + (rows - 1 - node->depth) * ROW_HEIGHT);
        }
        index = is_drawn[index] ? flame_tree_next(tree, index) : flame_tree_skip(tree, index);
    } while (index != FLAME_ROOT);
    output_text(out, "</g>\n");
}

/* By node, the weight of its children that are not kept. */
static uint64_t *weigh_left_out(const struct flame_tree *tree, const bool *is_kept)
{
    uint64_t *left_out = xcalloc(tree->nodes.count, sizeof *left_out);
    for (size_t i = 1; i < tree->nodes.count; i++)
        if (!is_kept[i])
            left_out[tree->nodes.items[i].parent] += tree->nodes.items[i].total;
    return left_out;
}

static void write_line_of_numbers(struct output *out, const uint64_t *numbers, size_t count)
{
    char line[MOST_NUMBERS_IN_LINE * sizeof " 18446744073709551615"], *start = line + sizeof line;
    while (count--) {
        uint64_t number = numbers[count];
        do
            *--start = (char)('0' + number % 10);
        while (number /= 10);
        *--start = count ? ' ' : '\n';
    }
    output_bytes(out, start, (size_t)(line + sizeof line - start));
}

/* A line "DEPTH NAME KIND SELF" for each frame in depth-first order, and the weight of the children that were left out
 * if there is any. NAME is a line's number among the names, each of which follows the digit of its shade. */
static void write_nodes(struct output *out, const struct picture *picture, const bool *is_kept, uint64_t divisor)
{
    const struct flame_tree *tree = picture->tree;
    AUTO_FREE uint32_t *line_of_name = xcalloc(tree->names.values.count, sizeof *line_of_name);
    AUTO_FREE uint64_t *left_out = weigh_left_out(tree, is_kept);
    CLEANUP(output_free) struct output names = {0};
    uint32_t name_count = 0, index = FLAME_ROOT;
    output_text(out, "<metadata id=\"nodes\">");
    do {
        const struct flame_node *node = &tree->nodes.items[index];
        prefetch(&tree->nodes.items[node->next_sibling]);
        if (!line_of_name[node->name]) {
            struct interned name = flame_node_name(tree, node);
            line_of_name[node->name] = ++name_count;
            output_char(&names, '\n');
            output_unsigned(&names, shade_of(name), 0);
            xml_write_text(&names, name.bytes, name.size, SIZE_MAX);
        }
        uint64_t numbers[MOST_NUMBERS_IN_LINE] = {node->depth, line_of_name[node->name], class_of(picture, index),
                                                  node->self / divisor, left_out[index] / divisor};
        write_line_of_numbers(out, numbers, MOST_NUMBERS_IN_LINE - !left_out[index]);
    } while ((index = next_kept(tree, is_kept, index)) != FLAME_ROOT);
    output_text(out, "</metadata>\n<metadata id=\"names\">");
    output_bytes(out, names.data, names.size);
    output_text(out, "</metadata>\n");
}

/* A line "OLD GONE VERDICT RATIO" for each line of the nodes. The ratio is in percent, and 0 unless it is known. */
static void write_changes(struct output *out, const struct picture *picture, const bool *is_kept)
{
    const struct flame_diff *diff = picture->diff;
    output_printf(out, "<metadata id=\"changes\" data-time=\"%d\" data-decimals=\"%u\">", diff->old_measure.is_time,
                  diff->old_measure.decimals);
    uint32_t index = FLAME_ROOT;
    do {
        const struct node_change *change = &diff->nodes[index];
        double ratio = change->judgement.ratio;
        output_printf(out, "\n%" PRIu64 " %" PRIu64 " %s %.0f", change->old_total, change->gone,
                      verdict_names[change->judgement.verdict], isfinite(ratio) ? 100 * ratio : 0);
    } while ((index = next_kept(picture->tree, is_kept, index)) != FLAME_ROOT);
    output_text(out, "</metadata>\n");
}

static void write_data(struct output *out, const struct picture *picture)
{
    const struct flame_tree *tree = picture->tree;
    uint64_t divisor = flame_tree_common_divisor(tree);
    output_printf(out,
                  "<metadata id=\"settings\" data-margin=\"%d\" data-header=\"%d\" data-row=\"%d\" "
                  "data-character=\"%d\" data-inset=\"%d\" data-divisor=\"%" PRIu64 "\" data-time=\"%d\" data-unit=\"",
                  MARGIN, HEADER_HEIGHT, ROW_HEIGHT, CHARACTER_WIDTH, LABEL_INSET, divisor, tree->measure.is_time);
    xml_write_text(out, unit_of(&tree->measure), strlen(unit_of(&tree->measure)), LONGEST_TITLE);
    output_printf(out, "\" data-decimals=\"%u\" data-kinds=\"", tree->measure.decimals);
    for (size_t kind = 0; kind < picture->class_count; kind++)
        output_printf(out, "%s%s", kind ? " " : "", picture->classes[kind]);
    output_text(out, "\"/>\n");

    struct flame_budget budget = {TREE_BYTES, BYTES_PER_STORED_FRAME};
    if (picture->diff)
        budget = (struct flame_budget){TREE_BYTES, BYTES_PER_STORED_FRAME + BYTES_PER_CHANGE, 1};
    AUTO_FREE bool *is_kept = flame_prune(tree, budget);
    write_nodes(out, picture, is_kept, divisor);
    if (picture->diff)
        write_changes(out, picture, is_kept);
}

static void write_embedded(struct output *out, const char *element, const void *bytes, size_t size)
{
    output_printf(out, "<%s><![CDATA[\n", element);
    output_bytes(out, bytes, size);
    output_printf(out, "]]></%s>\n", element);
}

static void write_picture(struct output *out, const struct picture *picture, const char *title)
{
    const struct flame_tree *tree = picture->tree;
    uint64_t half_a_pixel = tree->nodes.items[FLAME_ROOT].total / GRAPH_WIDTH / 2;
    AUTO_FREE bool *is_drawn =
        flame_prune(tree, (struct flame_budget){PICTURE_BYTES, BYTES_PER_DRAWN_FRAME, half_a_pixel + 1});
    uint32_t rows = 1;
    for (uint32_t node = FLAME_ROOT; (node = next_kept(tree, is_drawn, node)) != FLAME_ROOT;)
        rows = (uint32_t)max_u64(rows, tree->nodes.items[node].depth + 1);
    uint32_t height = HEADER_HEIGHT + rows * ROW_HEIGHT + MARGIN;

    output_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n"
                  "<title>",
                  WIDTH, height, WIDTH, height);
    xml_write_text(out, title, strlen(title), LONGEST_TOOLTIP);
    output_text(out, "</title>\n");
    write_embedded(out, "style", style_sheet, sizeof style_sheet);
    output_text(out, "<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n");
    draw_frames(out, picture, is_drawn, rows);
    write_header(out, picture, title);
}

/* The two halves of the file, which are made at the same time. */
struct halves {
    struct picture picture;
    const char *title;
    struct output *out;
    struct output data;
};

static void write_half(void *context, UNUSED unsigned worker, size_t half)
{
    struct halves *halves = context;
    if (half)
        write_picture(halves->out, &halves->picture, halves->title);
    else
        write_data(&halves->data, &halves->picture);
}

void flame_write_svg(const struct flame_tree *tree, const struct flame_diff *diff, const char *title,
                     struct output *out)
{
    struct picture picture = diff ? (struct picture){tree, diff, tint_names, tint_legends, TINT_COUNT}
                                  : (struct picture){tree, NULL, flame_kind_names, flame_kind_names, FLAME_KIND_COUNT};
    struct halves halves = {picture, title, out};
    parallel_for(parallel_workers(), 2, write_half, &halves);
    output_bytes(out, halves.data.data, halves.data.size);
    output_free(&halves.data);
    write_embedded(out, "script", script, sizeof script);
    output_text(out, "</svg>\n");
}
