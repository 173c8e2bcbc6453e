/* What a sample measured: its time, its costs and its transaction. */
#include <inttypes.h>

#include "view/report/keys/cells.h"

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)

enum {
    MICROSECOND_DIGITS = 6,
    NANOSECOND_DIGITS = 9,
};

static struct key_value capture_time(const struct observation *observation)
{
    uint64_t time = observation->sample->fields.time;
    return number_value(time - time % observation->order->options.time_quantum);
}

static struct cell identify_time(const struct key_source *source)
{
    return (struct cell){source->captured, number_value(source->order->options.with_nanoseconds)};
}

static size_t time_width(const struct cell *cell)
{
    return cell->detail.number ? 16 : 12;
}

static void print_time(const struct cell *cell, UNUSED size_t width, struct output *out)
{
    uint64_t fraction = cell->identity.number % NANOSECONDS_PER_SECOND;
    output_printf(out, "%" PRIu64 ".", cell->identity.number / NANOSECONDS_PER_SECOND);
    if (cell->detail.number)
        output_zero_padded(out, fraction, NANOSECOND_DIGITS);
    else
        output_zero_padded(out, fraction / 1000, MICROSECOND_DIGITS);
}

/* Each of the three weights is shown in three ways: as it is, summed over the samples that have it, and as the
 * mean of a row that it does not divide. */

static struct key_value capture_weight(const struct observation *observation)
{
    if (observation->branch)
        return number_value(max_u64(branch_cycles(observation->branch), 1));
    return number_value(observation->sample->fields.weight);
}

static struct key_value capture_latency(const struct observation *observation)
{
    return number_value(observation->sample->fields.instruction_latency);
}

static struct key_value capture_third_weight(const struct observation *observation)
{
    return number_value(observation->sample->fields.weight3);
}

DEFINE_FIXED_WIDTH(weight_width, 12)

static void print_weight(const struct cell *cell, size_t width, struct output *out)
{
    output_unsigned(out, cell->identity.number, -(int)width);
}

static void print_sum(const struct cell *cell, size_t width, struct output *out)
{
    output_unsigned(out, cell->sum, -(int)width);
}

static double mean_of(const struct cell *cell)
{
    return cell->samples ? (double)cell->sum / (double)cell->samples : 0;
}

static int compare_means(const struct cell *a, const struct cell *b)
{
    return (mean_of(a) < mean_of(b)) - (mean_of(a) > mean_of(b));
}

DEFINE_FIXED_WIDTH(mean_width, 8)

static void print_mean(const struct cell *cell, size_t width, struct output *out)
{
    output_printf(out, " %*.1f", (int)width - 1, mean_of(cell));
}

static struct key_value capture_transaction(const struct observation *observation)
{
    return number_value(observation->sample->fields.transaction);
}

DEFINE_FIXED_WIDTH(transaction_width, 32)

static void print_transaction(const struct cell *cell, size_t width, struct output *out)
{
    static const char *const names[] = {"EL", "TX", "SYNC", "ASYNC", "RETRY", "CON", "CAP-WRITE", "CAP-READ"};
    uint64_t flags = cell->identity.number;
    size_t start = out->size;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (flags >> i & 1)
            output_printf(out, "%s ", names[i]);
    if (flags && !(flags & (PERF_TXN_SYNC | PERF_TXN_ASYNC)))
        output_text(out, "NEITHER ");
    if (flags >> PERF_TXN_ABORT_SHIFT)
        output_printf(out, ":%" PRIx64, flags >> PERF_TXN_ABORT_SHIFT);
    pad_from(start, width, out);
}

static struct key_value capture_code_page_size(const struct observation *observation)
{
    return number_value(observation->sample->fields.code_page_size);
}

static const struct cell_format time_format = {compare_numbers, time_width, print_time};
static const struct cell_format weight_format = {compare_numbers_downward, weight_width, print_weight};
static const struct cell_format sum_format = {compare_numbers_downward, weight_width, print_sum};
static const struct cell_format mean_format = {compare_means, mean_width, print_mean, true};
static const struct cell_format transaction_format = {compare_numbers_downward, transaction_width, print_transaction};
static const struct cell_format page_format = {compare_numbers, NULL, print_page_size};

/* The headings of the third weight's two names are crossed, as in perf on x86. */
const struct sort_key sample_keys[] = {
    {"local_weight", "Local Weight", capture_weight, identify_captured, &weight_format},
    {"weight", "Weight", capture_weight, identify_captured, &sum_format, KEY_SUMS},
    {"weight1", "Weight1", capture_weight, identify_nothing, &mean_format, KEY_SUMS},
    {"local_ins_lat", "Local INSTR Latency", capture_latency, identify_captured, &weight_format},
    {"ins_lat", "INSTR Latency", capture_latency, identify_captured, &sum_format, KEY_SUMS},
    {"weight2", "Weight2", capture_latency, identify_nothing, &mean_format, KEY_SUMS},
    {"local_p_stage_cyc", "Local Retire Latency", capture_third_weight, identify_captured, &weight_format},
    {"p_stage_cyc", "Retire Latency", capture_third_weight, identify_captured, &sum_format, KEY_SUMS},
    {"local_retire_lat", "Local Pipeline Stage Cycle", capture_third_weight, identify_captured, &weight_format},
    {"retire_lat", "Pipeline Stage Cycle", capture_third_weight, identify_captured, &sum_format, KEY_SUMS},
    {"weight3", "Weight3", capture_third_weight, identify_nothing, &mean_format, KEY_SUMS},
    {"transaction", "Transaction", capture_transaction, identify_captured, &transaction_format},
    {"time", "Time", capture_time, identify_time, &time_format},
    {"code_page_size", "Code Page Size", capture_code_page_size, identify_captured, &page_format},
    {0},
};
