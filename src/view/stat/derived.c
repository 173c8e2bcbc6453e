#include "view/stat/derived.h"

/* A generic event as one number. A hybrid processor's PMU, in the upper half of the config, is no part of it. */
#define KIND(type, config) ((uint64_t)(type) << 32 | (uint32_t)(config))
#define HARDWARE(name) KIND(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name)
#define CACHE_READS(name, result)                                                                                      \
    KIND(PERF_TYPE_HW_CACHE,                                                                                           \
         PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define CLOCK KIND(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK)
#define NO_KIND UINT64_MAX

static const struct share {
    uint64_t part, whole;
    const char *unit;
    uint8_t concerning_above[DERIVED_CONCERNS];
} shares[] = {
    {HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), "frontend cycles idle", {10, 30, 50}},
    {HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), "backend cycles idle", {20, 50, 75}},
    {HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), "of all branches", {5, 10, 20}},
    {HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), "of all cache refs", {5, 10, 20}},
    {CACHE_READS(L1D, MISS), CACHE_READS(L1D, ACCESS), "of all L1-dcache accesses", {5, 10, 20}},
    {CACHE_READS(L1I, MISS), CACHE_READS(L1I, ACCESS), "of all L1-icache accesses", {5, 10, 20}},
    {CACHE_READS(LL, MISS), CACHE_READS(LL, ACCESS), "of all LL-cache accesses", {5, 10, 20}},
    {CACHE_READS(DTLB, MISS), CACHE_READS(DTLB, ACCESS), "of all dTLB cache accesses", {5, 10, 20}},
    {CACHE_READS(ITLB, MISS), CACHE_READS(ITLB, ACCESS), "of all iTLB cache accesses", {5, 10, 20}},
};

/* A series in a place. */
struct subject {
    const struct series_list *list;
    const struct stat_cell *cells;
    const struct stat_series *series;
    const struct stat_cell *cell;
};

static uint64_t kind_of(const struct event_spec *spec)
{
    if (spec->tool)
        return NO_KIND;
    uint64_t kind = KIND(spec->attr.type, spec->attr.config);
    return kind == KIND(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ? CLOCK : kind;
}

/* A clock runs whatever its modifiers say of guests. */
static bool count_the_same_code(const struct event_spec *a, const struct event_spec *b)
{
    const struct perf_event_attr *x = &a->attr;
    const struct perf_event_attr *y = &b->attr;
    bool same_machine = x->exclude_host == y->exclude_host && x->exclude_guest == y->exclude_guest;
    return x->exclude_user == y->exclude_user && x->exclude_kernel == y->exclude_kernel &&
           x->exclude_hv == y->exclude_hv && x->exclude_idle == y->exclude_idle &&
           (same_machine || kind_of(b) == CLOCK);
}

static bool is_companion(const struct stat_series *own, const struct stat_series *other, uint64_t kind)
{
    bool same_pmu = own->spec->pmu == other->spec->pmu && own->is_merged == other->is_merged;
    return kind_of(other->spec) == kind && (same_pmu || kind == CLOCK) && count_the_same_code(own->spec, other->spec) &&
           stat_series_share_cgroup(own, other);
}

/* 0 if there is none. One in the same group is best, since it ran at the same moments. */
static double companion_count(const struct subject *subject, uint64_t kind)
{
    double found = 0;
    for (size_t i = 0; i < subject->list->all.count; i++) {
        const struct stat_series *other = &subject->list->all.items[i];
        if (is_companion(subject->series, other, kind) &&
            (!found || other->spec->leader == subject->series->spec->leader))
            found = subject->cells[i].count.mean;
    }
    return found;
}

/* The time over which the count was made, or 0 without a clock. A clock also runs on the other kinds of core. */
static double busy_ns(const struct subject *subject)
{
    double clock = companion_count(subject, CLOCK);
    bool on_one_kind = subject->series->spec->is_hybrid && !subject->series->is_merged;
    return clock && on_one_kind ? subject->cell->span_ns.mean : clock;
}

static struct derived quotient(double above, double below, enum derived_form form, const char *unit)
{
    bool is_known = above && below;
    return (struct derived){.is_known = is_known, .value = is_known ? above / below : 0, .form = form, .unit = unit};
}

static struct derived percentage(const struct share *share, double part, double whole)
{
    struct derived derived = quotient(100 * part, whole, DERIVED_PERCENT, share->unit);
    while (derived.concern < DERIVED_CONCERNS && derived.value > share->concerning_above[derived.concern])
        derived.concern++;
    return derived;
}

static struct derived rate_per_second(double count, double time_ns)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    if (!time_ns)
        return (struct derived){.unit = ""};
    double rate = count * 1e9 / time_ns;
    size_t step = 0;
    for (; rate > 1000 && step + 1 < ARRAY_SIZE(units); step++)
        rate /= 1000;
    return (struct derived){.is_known = true, .value = rate, .form = DERIVED_RATE, .unit = units[step]};
}

static struct derived first_figure(const struct subject *subject, double elapsed_ns)
{
    uint64_t kind = kind_of(subject->series->spec);
    double count = subject->cell->count.mean;
    if (kind == CLOCK)
        return quotient(count, elapsed_ns, DERIVED_RATE, "CPUs utilized");
    if (kind == HARDWARE(CPU_CYCLES))
        return quotient(count, busy_ns(subject), DERIVED_RATE, "GHz");
    if (kind == HARDWARE(INSTRUCTIONS))
        return quotient(count, companion_count(subject, HARDWARE(CPU_CYCLES)), DERIVED_RATIO, "insn per cycle");
    for (const struct share *share = shares; share < shares + ARRAY_SIZE(shares); share++)
        if (kind == share->part)
            return percentage(share, count, companion_count(subject, share->whole));
    return rate_per_second(count, busy_ns(subject));
}

struct derived_pair stat_derive(const struct series_list *list, const struct stat_cell *cells, size_t index,
                                double elapsed_ns)
{
    struct subject subject = {.list = list, .cells = cells, .series = &list->all.items[index], .cell = &cells[index]};
    struct derived_pair pair = {.first = first_figure(&subject, elapsed_ns)};
    if (kind_of(subject.series->spec) == HARDWARE(INSTRUCTIONS)) {
        double stalls = fmax(companion_count(&subject, HARDWARE(STALLED_CYCLES_FRONTEND)),
                             companion_count(&subject, HARDWARE(STALLED_CYCLES_BACKEND)));
        pair.second = quotient(stalls, subject.cell->count.mean, DERIVED_RATIO, "stalled cycles per insn");
    }
    return pair;
}
