#include "view/diff/significance.h"

#include <math.h>

#include "base/sort.h"
#include "base/statistics.h"
#include "view/diff/batches.h"

enum {
    BEFORE,
    AFTER,
    SIDES
};

enum {
    MAX_SUSPECTS = 256,         /* the heaviest rows; a lighter one hardly moves the shares of others */
    LEAST_WITNESSES = 8,        /* rows from which the drift can be estimated */
    LEAST_WITNESS_SAMPLES = 100 /* on each side */
};

/* How much the cost of unchanged code differs between runs: at least, and at most. */
#define LEAST_DRIFT 0.02
#define MOST_DRIFT 0.10

/* The same as a part of the recording. What else runs on the machine decides how much interrupts and switches cost. */
#define USER_BACKGROUND 0.0003
#define KERNEL_BACKGROUND 0.003

/* Suspects whose scores are this near the best explain the shares about equally well. */
#define NEAR_TIE 0.8

/* The part of a recording that must remain to measure against, when rows are set aside for wandering. */
#define LEAST_YARDSTICK 0.2

/* A phase with more of the recording than this is the program's own work, and stays in the yardstick. */
#define MAIN_PHASE 0.05

const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_NOISE] = "noise", [VERDICT_UNSTEADY] = "unsteady", [VERDICT_DISPLACED] = "displaced",
    [VERDICT_MORE] = "MORE",   [VERDICT_LESS] = "LESS",         [VERDICT_UNMATCHED] = "unmatched",
};

struct trial_row {
    struct series all[SIDES];
    struct series steady[SIDES]; /* the part of it that is not set aside */
    bool is_set_aside;
};

struct judge {
    const struct evidence *evidence;
    struct trial_row *rows;
    struct trial_row whole;
    VEC(struct sort_item) suspects; /* the heaviest first */
    size_t batch_counts[SIDES];
    double drift;
    double sampling_limit, overall_limit; /* in standard deviations */
};

static struct trial_row *parent_of(struct judge *judge, const struct trial_row *row)
{
    if (row == &judge->whole)
        return NULL;
    uint32_t parent = judge->evidence->parents ? judge->evidence->parents[row - judge->rows] : NO_PARENT;
    return parent == NO_PARENT ? &judge->whole : &judge->rows[parent];
}

static void gather_side(struct judge *judge, const portion_list *portions, size_t side)
{
    CLEANUP(batching_free) struct batching batching;
    batching_init(&batching, portions);
    judge->batch_counts[side] = batching.count;
    vec_foreach (portion, portions)
        batching_add(&batching, portion, &judge->rows[portion->row].all[side]);
    for (size_t i = judge->evidence->row_count; i-- > 0;) {
        struct trial_row *row = &judge->rows[i];
        row->steady[side] = row->all[side];
        series_add(&parent_of(judge, row)->all[side], &row->all[side], 1);
    }
    judge->whole.steady[side] = judge->whole.all[side];
}

static bool is_tested(const struct trial_row *row)
{
    return row->all[BEFORE].samples + row->all[AFTER].samples >= LEAST_TESTED_SAMPLES;
}

static void list_suspects(struct judge *judge)
{
    const struct series *whole = judge->whole.all;
    for (const struct trial_row *row = judge->rows; row < judge->rows + judge->evidence->row_count; row++) {
        double share = fmax(row->all[BEFORE].weight / (whole[BEFORE].weight + 1),
                            row->all[AFTER].weight / (whole[AFTER].weight + 1));
        if (is_tested(row))
            vec_push(&judge->suspects, (struct sort_item){(uint64_t)(fmax(1 - share, 0) * UINT32_MAX), row});
    }
    sort_by_key(judge->suspects.items, judge->suspects.count);
    double probability =
        simultaneous_probability(SIGNIFICANCE_RISK, judge->suspects.count * judge->evidence->comparisons);
    judge->sampling_limit = normal_quantile(probability);
    judge->overall_limit =
        student_quantile(probability, (double)(judge->batch_counts[BEFORE] + judge->batch_counts[AFTER] - SIDES));
    judge->suspects.count = min_u64(judge->suspects.count, MAX_SUSPECTS);
}

/* Most rows are unchanged, so how far the typical one strays from the typical ratio shows how much runs differ. */
static double estimate_drift(const struct judge *judge)
{
    double ratios[MAX_SUSPECTS], variances[MAX_SUSPECTS], scratch[MAX_SUSPECTS];
    size_t count = 0;
    vec_foreach (suspect, &judge->suspects) {
        const struct series *all = ((const struct trial_row *)suspect->value)->all;
        if (fmin(all[BEFORE].samples, all[AFTER].samples) < LEAST_WITNESS_SAMPLES)
            continue;
        scratch[count] = ratios[count] = log((all[AFTER].weight + 1) / (all[BEFORE].weight + 1));
        variances[count++] = 1 / all[BEFORE].samples + 1 / all[AFTER].samples;
    }
    if (count < LEAST_WITNESSES)
        return LEAST_DRIFT;
    double typical = median_of(scratch, count), quartile = normal_quantile(0.75);
    for (size_t i = 0; i < count; i++)
        scratch[i] = (pow((ratios[i] - typical) / quartile, 2) - variances[i]) / SIDES;
    return fmin(sqrt(fmax(median_of(scratch, count), LEAST_DRIFT * LEAST_DRIFT)), MOST_DRIFT);
}

enum question {
    OF_SHARE,     /* the row against all the rest */
    OF_COST,      /* the row against the rest that is not set aside */
    OF_REMAINDER, /* the same for what is not set aside of the row */
};

static struct shift measure(const struct judge *judge, const struct trial_row *row, enum question question)
{
    const struct series *part = question == OF_REMAINDER ? row->steady : row->all;
    const struct series *whole = question == OF_SHARE ? judge->whole.all : judge->whole.steady;
    const struct series *overlap = question == OF_SHARE ? row->all : row->steady;
    double background = judge->evidence->is_kernel[row - judge->rows] ? KERNEL_BACKGROUND : USER_BACKGROUND;
    struct series rest[SIDES] = {whole[BEFORE], whole[AFTER]};
    for (size_t side = 0; side < SIDES; side++)
        series_add(&rest[side], &overlap[side], -1);
    double measured = part[BEFORE].weight + rest[BEFORE].weight;
    struct drift drift = {judge->drift, background * judge->whole.all[BEFORE].weight / fmax(measured, 1)};
    return shift_between((struct proportion){&part[BEFORE], &rest[BEFORE], judge->batch_counts[BEFORE]},
                         (struct proportion){&part[AFTER], &rest[AFTER], judge->batch_counts[AFTER]}, drift);
}

static double margin_of(const struct judge *judge, struct shift shift)
{
    return shift.granule + judge->overall_limit * sqrt(shift.overall);
}

/* Above 1 where sampling does not explain the shift. */
static double score_of(const struct judge *judge, struct shift shift)
{
    return fabs(shift.change) / (shift.granule + judge->sampling_limit * sqrt(shift.sampling));
}

static struct trial_row *suspect_at(const struct judge *judge, size_t index)
{
    return judge->rows + ((const struct trial_row *)judge->suspects.items[index].value - judge->rows);
}

static bool leaves_a_yardstick(const struct judge *judge, const struct trial_row *row)
{
    for (size_t side = 0; side < SIDES; side++)
        if (judge->whole.steady[side].weight - row->steady[side].weight <
            LEAST_YARDSTICK * judge->whole.all[side].weight)
            return false;
    return true;
}

/* A row whose cost wanders would blur every other row that is measured against it. */
static struct trial_row *find_wanderer(const struct judge *judge)
{
    struct trial_row *wanderer = NULL;
    double worst = 0;
    for (size_t i = 0; i < judge->suspects.count; i++) {
        struct trial_row *row = suspect_at(judge, i);
        struct shift shift = measure(judge, row, OF_REMAINDER);
        bool is_main_phase =
            shift.is_phase && row->steady[BEFORE].weight > MAIN_PHASE * judge->whole.all[BEFORE].weight;
        if (!row->is_set_aside && !is_main_phase && shift.wander > fmax(worst, shift.sampling)) {
            wanderer = row;
            worst = shift.wander;
        }
    }
    return wanderer && leaves_a_yardstick(judge, wanderer) ? wanderer : NULL;
}

/* Shares cannot tell whether one of two rows grew or the other shrank, so there the absolute weights decide. */
static struct trial_row *find_culprit(const struct judge *judge)
{
    double scores[MAX_SUSPECTS], best_score = 0, best_change = -1;
    for (size_t i = 0; i < judge->suspects.count; i++) {
        scores[i] = score_of(judge, measure(judge, suspect_at(judge, i), OF_REMAINDER));
        best_score = fmax(best_score, scores[i]);
    }
    struct trial_row *culprit = NULL;
    for (size_t i = 0; i < judge->suspects.count; i++) {
        struct trial_row *row = suspect_at(judge, i);
        double change = fabs(log((row->steady[AFTER].weight + 1) / (row->steady[BEFORE].weight + 1)));
        if (best_score > 1 && !row->is_set_aside && scores[i] >= NEAR_TIE * best_score && change > best_change) {
            culprit = row;
            best_change = change;
        }
    }
    return culprit;
}

/* Takes the row, and all that it includes, out of what the others are measured against. */
static void set_aside(struct judge *judge, struct trial_row *culprit)
{
    for (struct trial_row *above = parent_of(judge, culprit); above; above = parent_of(judge, above))
        for (size_t side = 0; side < SIDES; side++)
            series_add(&above->steady[side], &culprit->steady[side], -1);
    for (struct trial_row *row = culprit; row < judge->rows + judge->evidence->row_count; row++) {
        if (row == culprit || (!row->is_set_aside && parent_of(judge, row)->is_set_aside)) {
            row->is_set_aside = true;
            memset(row->steady, 0, sizeof row->steady);
        }
    }
}

static double ratio_of(const struct judge *judge, const struct trial_row *row)
{
    double before = judge->whole.steady[BEFORE].weight, after = judge->whole.steady[AFTER].weight;
    double scale = before >= 1 && after >= 1 ? before / after : 1;
    return row->all[BEFORE].weight > 0 ? scale * row->all[AFTER].weight / row->all[BEFORE].weight : INFINITY;
}

static struct judgement judge_row(const struct judge *judge, const struct trial_row *row)
{
    struct shift of_share = measure(judge, row, OF_SHARE);
    struct shift of_cost = measure(judge, row, OF_COST);
    struct judgement judgement = {VERDICT_NOISE, fmin(margin_of(judge, of_share), 1), ratio_of(judge, row)};
    if (!is_tested(row))
        return judgement;
    if (fabs(of_cost.change) > margin_of(judge, of_cost))
        judgement.verdict = of_cost.change > 0 ? VERDICT_MORE : VERDICT_LESS;
    else if (score_of(judge, of_cost) > 1)
        judgement.verdict = VERDICT_UNSTEADY;
    else if (score_of(judge, of_share) > 1)
        judgement.verdict = VERDICT_DISPLACED;
    return judgement;
}

struct judgement *judge_changes(const struct evidence *evidence)
{
    AUTO_FREE struct trial_row *rows = xcalloc(evidence->row_count + 1, sizeof *rows);
    struct judge judge = {evidence, rows};
    gather_side(&judge, evidence->before, BEFORE);
    gather_side(&judge, evidence->after, AFTER);
    list_suspects(&judge);
    judge.drift = estimate_drift(&judge);
    for (struct trial_row *culprit; (culprit = find_wanderer(&judge)) || (culprit = find_culprit(&judge));)
        set_aside(&judge, culprit);
    vec_free(&judge.suspects);

    struct judgement *judgements = xcalloc(evidence->row_count + 1, sizeof *judgements);
    for (size_t i = 0; i < evidence->row_count; i++)
        judgements[i] = judge_row(&judge, &rows[i]);
    return judgements;
}
