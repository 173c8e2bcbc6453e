#include "view/flame/import/folded_text.h"

#include <inttypes.h>
#include <math.h>

#include "view/flame/kind.h"

enum {
    MOST_DECIMALS = 9,
    LONGEST_WEIGHT = 63,
    LONGEST_PLAIN_WEIGHT = 19
};

struct step {
    size_t end; /* in the text, after the semicolon */
    uint32_t node;
};

struct importer {
    struct flame_tree *tree;
    struct lines *lines;
    long double total; /* of the weights as they are written */
    uint64_t stacks, stacks_with_two_weights;

    /* Lines are mostly sorted, and so share their start with the one before. */
    struct output last_stack;
    VEC(struct step) path; /* of its frames that end in a semicolon */
};

/* A long double holds every 64-bit number exactly. */
static bool parse_weight(struct piece word, long double *weight)
{
    uint64_t plain = 0;
    const char *at = word.start;
    for (; at < word.end && at - word.start < LONGEST_PLAIN_WEIGHT && is_digit(*at); at++)
        plain = plain * 10 + (uint64_t)(*at - '0');
    *weight = plain;
    if (at == word.end)
        return at > word.start;
    if (piece_size(word) > LONGEST_WEIGHT || !piece_consists_of(word, "0123456789.eE+-"))
        return false;
    char text[LONGEST_WEIGHT + 1] = {0}, *end;
    memcpy(text, word.start, piece_size(word));
    *weight = strtold(text, &end);
    return !*end;
}

bool folded_text_is_stack(struct piece line)
{
    long double weight;
    return parse_weight(piece_last_word(line), &weight);
}

static void set_decimals(struct flame_tree *tree, unsigned decimals)
{
    long double from = flame_scale(&tree->measure);
    tree->measure.decimals = decimals;
    long double to = flame_scale(&tree->measure);
    vec_foreach (node, &tree->nodes)
        node->self = (uint64_t)roundl(node->self * to / from);
}

/* It forgives the error of a binary fraction that was printed in full. */
static bool is_whole(long double value)
{
    return fabsl(value - rintl(value)) <= value * 1e-15L;
}

/* Keeps as many decimals as the weights need and their sum allows. False if the sum does not fit even without any. */
static bool make_room_for(struct importer *importer, long double weight)
{
    struct flame_measure measure = importer->tree->measure;
    importer->total += weight;
    while (measure.decimals < MOST_DECIMALS && !is_whole(weight * flame_scale(&measure)))
        measure.decimals++;
    while (measure.decimals && importer->total * flame_scale(&measure) > INT64_MAX)
        measure.decimals--;
    if (measure.decimals != importer->tree->measure.decimals)
        set_decimals(importer->tree, measure.decimals);
    return importer->total <= UINT64_MAX;
}

/* The suffixes are those of stackcollapse-perf.pl and async-profiler. */
static enum flame_kind kind_of(struct piece name)
{
    if (name.end[-1] != ']')
        return flame_kind_of_name(name.start, piece_size(name), FLAME_NATIVE);
    if (piece_ends_with(name, "_[k]") || piece_equals(name, "[kernel.kallsyms]"))
        return FLAME_KERNEL;
    if (piece_ends_with(name, "_[j]"))
        return FLAME_JIT;
    if (piece_ends_with(name, "_[i]"))
        return FLAME_INLINED;
    return flame_kind_of_name(name.start, piece_size(name), *name.start == '[' ? FLAME_UNNAMED : FLAME_NATIVE);
}

static uint32_t descend(struct flame_tree *tree, uint32_t node, struct piece name)
{
    name = piece_trim(name);
    if (!piece_size(name))
        name = piece_of_text("[unknown]");
    return flame_tree_child(tree, node, flame_tree_name(tree, name.start, piece_size(name)), kind_of(name));
}

static size_t common_start(const char *a, const char *b, size_t size)
{
    const size_t stride = 32;
    size_t same = 0;
    while (same + stride <= size && memcmp(a + same, b + same, stride) == 0)
        same += stride;
    while (same < size && a[same] == b[same])
        same++;
    return same;
}

/* Keeps the part of the path that the stack shares, and gives its end. */
static struct step resume_path(struct importer *importer, struct piece stack)
{
    struct output *last = &importer->last_stack;
    size_t same = common_start(last->data, stack.start, min_u64(last->size, piece_size(stack)));
    last->size = same;
    output_bytes(last, stack.start + same, piece_size(stack) - same);
    while (importer->path.count && vec_last(&importer->path)->end > same)
        importer->path.count--;
    return importer->path.count ? *vec_last(&importer->path) : (struct step){0, FLAME_ROOT};
}

static void add_stack(struct importer *importer, struct piece stack, uint64_t weight)
{
    struct step step = resume_path(importer, stack);
    while (step.end < piece_size(stack) || step.node == FLAME_ROOT) {
        const char *start = stack.start + step.end, *end = memchr(start, ';', piece_size(stack) - step.end);
        step.node = descend(importer->tree, step.node, (struct piece){start, end ? end : stack.end});
        if (!end)
            break;
        step.end = (size_t)(end + 1 - stack.start);
        vec_push(&importer->path, step);
    }
    flame_tree_add(importer->tree, step.node, weight);
}

/* A thread's name may begin with '#' too. */
static bool is_comment(struct piece line)
{
    if (!piece_starts_with(line, "#"))
        return false;
    return !folded_text_is_stack(line) || (piece_starts_with(line, "# ") && !piece_find(line, ";"));
}

static bool is_too_deep(struct piece stack)
{
    if (piece_size(stack) < DEEPEST_TEXT_STACK)
        return false;
    size_t separators = 0;
    for (const char *at = stack.start; at < stack.end; at++)
        separators += *at == ';';
    return separators >= DEEPEST_TEXT_STACK;
}

/* NULL, or why the line cannot be used. */
static const char *read_line(struct importer *importer, struct piece line)
{
    struct piece word = piece_last_word(line), stack = piece_trim((struct piece){line.start, word.start});
    long double weight;
    if (!parse_weight(word, &weight))
        return piece_consists_of(word, "0123456789.,'_") ? "its weight is not written as 1234 or 1234.5"
                                                         : "it does not end in a blank and a weight";
    if (weight < 0)
        return "its weight is negative";
    if (is_too_deep(stack))
        return STACK_TOO_DEEP;
    if (!make_room_for(importer, weight)) {
        importer->lines->failure = error_new("at line %" PRIu64 " the weights pass 2^64", importer->lines->number);
        importer->lines->block.start = importer->lines->block.end;
        return NULL;
    }
    uint64_t units = (uint64_t)rintl(weight * flame_scale(&importer->tree->measure));
    if (weight > 0 && !units)
        return "its weight is too small to count";
    size_t known_nodes = importer->tree->nodes.count;
    if (units)
        add_stack(importer, stack, units);
    importer->lines->kept_frames += importer->tree->nodes.count - known_nodes;
    if (importer->stacks_with_two_weights == importer->stacks++)
        importer->stacks_with_two_weights += folded_text_is_stack(stack);
    return NULL;
}

static void importer_free(struct importer *importer)
{
    output_free(&importer->last_stack);
    vec_free(&importer->path);
}

struct error *folded_text_read(struct flame_tree *tree, struct lines *lines, const struct text_source *source)
{
    const char *option = text_source_unmet_option(source, 0);
    if (option)
        return error_new("cannot apply %s: %s holds folded stacks, which are only names and weights", option,
                         source->name);
    CLEANUP(importer_free) struct importer importer = {tree, lines};
    for (struct piece line; lines_next(lines, &line);) {
        const char *cause = piece_size(line) && !is_comment(line) ? read_line(&importer, line) : NULL;
        if (cause)
            lines_skip(lines, lines->number, cause);
    }
    TRY(lines_check_plausible(lines, source->name, importer.stacks));
    TRY(lines_conclude(lines, source->name, importer.stacks, source->choice.notifier));
    if (importer.stacks > 1 && importer.stacks_with_two_weights == importer.stacks)
        notify_warning(source->choice.notifier,
                       "%s: every line ends in two numbers, as in a difference of two profiles; "
                       "the last is taken as the weight, and the other as part of a name",
                       source->name);
    return NULL;
}
