#include "view/report/graph_style.h"

#include "base/text.h"

static const char *const shapes[] = {[GRAPH_TREE] = "graph",    [GRAPH_FRACTAL] = "fractal", [GRAPH_FLAT] = "flat",
                                     [GRAPH_FOLDED] = "folded", [GRAPH_NONE] = "none",       NULL};
static const char *const orders[] = {"caller", "callee", NULL};
static const char *const grains[] = {
    [GRAIN_FUNCTION] = "function", [GRAIN_ADDRESS] = "address", [GRAIN_LINE] = "srcline", NULL};
static const char *const values[] = {
    [VALUE_PERCENT] = "percent", [VALUE_PERIOD] = "period", [VALUE_COUNT] = "count", NULL};

/* The first name that the word begins, or -1. */
static int find_word(const char *const *names, const char *word)
{
    for (int i = 0; names[i]; i++)
        if (text_starts_with(names[i], word))
            return i;
    return -1;
}

static bool apply_word(struct graph_style *style, const char *word)
{
    if (find_word(shapes, word) >= 0)
        style->shape = find_word(shapes, word);
    else if (find_word(orders, word) >= 0)
        style->order = ORDER_CALLER + find_word(orders, word);
    else if (find_word(grains, word) >= 0)
        style->grain = find_word(grains, word);
    else if (find_word(values, word) >= 0)
        style->value = find_word(values, word);
    else
        return false;
    return true;
}

static struct error *refuse_word(const char *word)
{
    if (text_equals(word, "branch"))
        return error_new("sear does not have the call graph parameter 'branch'");
    return error_hint(error_new("unknown call graph parameter '%s'", word),
                      "Use graph, fractal, flat, folded or none; a threshold and a print limit; caller or callee; "
                      "function, address or srcline; percent, period or count.");
}

struct error *graph_style_parse_threshold(struct graph_style *style, const char *text)
{
    char *end;
    double percent = strtod(text, &end);
    if (end == text || (*end && !text_equals(end, "%")) || !(percent >= 0 && percent <= 100))
        return error_new("'%s' is not a percentage from 0 to 100", text);
    style->threshold = percent;
    return NULL;
}

struct error *graph_style_parse(struct graph_style *style, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = NULL;
    unsigned numbers = 0;
    for (char *word = strtok_r(copy, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
        if (apply_word(style, word))
            continue;
        if (!strchr("0123456789.-", *word))
            return refuse_word(word);
        if (++numbers == 1)
            TRY(graph_style_parse_threshold(style, word));
        else if (numbers > 2 || !text_to_u64(word, &style->print_limit))
            return error_hint(error_new("'%s' is not a print limit", word),
                              "A threshold may be followed by one whole number.");
    }
    return NULL;
}
