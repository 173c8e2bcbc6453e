/* What the user asked of `sear report`, on the command line and in the configuration files. */
#pragma once

#include "cli/annotate_options.h"
#include "cli/config.h"
#include "cli/input.h"
#include "view/report/print.h"

struct report_settings {
    struct input_settings input;
    struct filter filter;
    struct print_options print;
    struct graph_style graph;
    struct arrangement_request arrangement; /* default_sort is NULL unless it is configured */
    struct key_options keys;
    struct annotate_settings annotate;
    regex_t *ignored_callees;
    uint64_t max_stack, group_sort_index;
    int verbosity;
    enum choice children, inlined, group, branch_stack, color;
    bool is_relative, inverted, hide_unresolved, exclude_other, skip_empty;
    bool stdio, tui, web;
    bool opens_screen; /* on a terminal, unasked */
    bool header, header_only, show_info;
    bool stats, dump, disable_order;
};

#define REPORT_SETTINGS_DEFAULT                                                                                        \
    {                                                                                                                  \
        .graph = GRAPH_STYLE_DEFAULT, .max_stack = MAX_STACK_UNSET, .skip_empty = true, .opens_screen = true           \
    }

extern const struct option_group report_option_groups[];

/* Those of them that go with --gtk. */
extern const struct option_group report_page_option_groups[];

/* --percentage, whose field is a bool, and --field-separator, whose field is the settings. */
MUST_USE struct error *report_parse_percentage(void *field, const struct option_use *use);
MUST_USE struct error *report_parse_separator(void *field, const struct option_use *use);

/* Call it before the command line is parsed. The config must outlive the settings. */
MUST_USE struct error *report_settings_configure(struct report_settings *settings, const struct config *config);

/* Fit for CLEANUP(report_settings_free). */
void report_settings_free(struct report_settings *settings);
