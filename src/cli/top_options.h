/* What the user asked of `sear top`. */
#pragma once

#include "cli/annotate_options.h"
#include "cli/record_options.h"
#include "cli/report_options.h"
#include "view/report/live_paths.h"

struct top_settings {
    struct record_settings record;
    struct report_settings report;
    struct annotate_settings annotate;
    struct hidden_modes hidden;
    uint64_t delay_ms;
    uint64_t entries; /* in a printed table; 0 for as many as fit */
    bool zeroes;      /* each update shows only what came since the last */
    bool stdio, tui;
};

extern const struct option_group top_option_groups[];

/* The defaults, and what the configuration files say of them. The settings must be freed even after a failure. */
MUST_USE struct error *top_settings_init(struct top_settings *settings, const struct config *config);
void top_settings_free(struct top_settings *settings);
