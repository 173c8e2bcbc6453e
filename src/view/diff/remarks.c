#include "view/diff/remarks.h"

enum {
    NOTABLE_PERCENT = 5
};

static double share_of_row(const struct diff_table *table, const struct diff_row *row, size_t side)
{
    return percent_of(row->values[side].weight, table->sides.items[side].total);
}

static bool is_notable(const struct diff_table *table, const struct diff_row *row)
{
    for (size_t side = 0; side < table->sides.count; side++)
        if (share_of_row(table, row, side) >= NOTABLE_PERCENT)
            return true;
    return false;
}

static void remark_on_unnamed_code(const struct diff_table *table, const struct notifier *notifier)
{
    vec_foreach (row, &table->rows) {
        if (row->joins_addresses && diff_is_unnamed_code(row) && is_notable(table, row)) {
            notify_warning(notifier, "a row with an address for a symbol sums all the code without a name, and not "
                                     "that address alone");
            return;
        }
    }
}

static void remark_on_gone_rows(const struct diff_table *table, size_t side, const char *path,
                                const struct notifier *notifier)
{
    const struct diff_row *largest = NULL;
    double gone = 0;
    vec_foreach (row, &table->rows) {
        if (row->values[side].is_present)
            continue;
        gone += share_of_row(table, row, 0);
        if (!largest || row->values[0].weight > largest->values[0].weight)
            largest = row;
    }
    if (largest && share_of_row(table, largest, 0) >= NOTABLE_PERCENT)
        notify_warning(notifier,
                       "rows that '%s' lacks come last, with a blank: they were %.1f%% of the "
                       "baseline, the largest %.1f%%; --significance puts real changes first",
                       path, gone, share_of_row(table, largest, 0));
}

void diff_remark(const struct diff_table *table, const char *const *paths, const struct notifier *notifier)
{
    if (table->options->judges)
        return;
    remark_on_unnamed_code(table, notifier);
    if (table->has_renamed_file)
        notify_warning(notifier, "a " RENAMED_FILE_ADVICE);
    for (size_t side = 1; side < table->sides.count; side++)
        if (table->sides.items[side].section)
            remark_on_gone_rows(table, side, paths[side], notifier);
}
