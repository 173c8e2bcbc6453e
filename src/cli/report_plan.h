/* Settles what a report is to show, from the user's wishes and from what the recording holds. */
#pragma once

#include "cli/report_options.h"
#include "tui/browser.h"

/* Fills a zeroed plan, which must be freed even after a failure. The settings must outlive it. */
MUST_USE struct error *report_plan_make(const struct report_settings *settings, struct profile *profile,
                                        struct report_plan *plan);

/* The same, but for what the user has changed on screen. The view's text must outlive the plan too. */
MUST_USE struct error *report_plan_for_view(const struct report_settings *settings, struct profile *profile,
                                            const struct browser_view *view, struct report_plan *plan);
