/* How call trees are built and shown: the parameters of -g. */
#pragma once

#include "base/error.h"

enum graph_shape {
    GRAPH_TREE,    /* shares of the whole profile */
    GRAPH_FRACTAL, /* shares of the parent */
    GRAPH_FLAT,
    GRAPH_FOLDED,
    GRAPH_NONE,
};

enum graph_order {
    ORDER_DEFAULT, /* callers first where children are summed, and else callees first */
    ORDER_CALLER,
    ORDER_CALLEE,
};

/* What makes two frames one node. */
enum graph_grain {
    GRAIN_FUNCTION,
    GRAIN_ADDRESS,
    GRAIN_LINE,
};

enum graph_value {
    VALUE_PERCENT,
    VALUE_PERIOD,
    VALUE_COUNT,
};

struct graph_style {
    enum graph_shape shape;
    enum graph_order order;
    enum graph_grain grain;
    enum graph_value value;
    double threshold;     /* in percent */
    uint64_t print_limit; /* on the branches of one node, or the chains of one entry; 0 for none */
};

#define GRAPH_STYLE_DEFAULT                                                                                            \
    {                                                                                                                  \
        .threshold = 0.5                                                                                               \
    }

/* Applies a list such as "fractal,2,callee". Of two numbers, the first is the threshold and the second the limit. */
MUST_USE struct error *graph_style_parse(struct graph_style *style, const char *text);

/* Sets the threshold from a number of percent. */
MUST_USE struct error *graph_style_parse_threshold(struct graph_style *style, const char *text);
