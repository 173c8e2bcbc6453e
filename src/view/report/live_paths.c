#include "view/report/live_paths.h"

#define FEWEST_SAMPLES (1.0 / 64)

/* Carries paths from one set into another, whose sites and contexts have other numbers. */
struct transfer {
    const struct path_set *from;
    struct live_paths *to;
    uint32_t *sites; /* the new number plus one, by the old */
    VEC(uint32_t) words;
};

static struct transfer transfer_begin(const struct path_set *from, struct live_paths *to)
{
    to->set.sites.profile = from->sites.profile;
    to->set.sites.grain = from->sites.grain;
    to->set.sites.keeps_frames = from->sites.keeps_frames;
    return (struct transfer){from, to, xcalloc(from->sites.labels.count + 1, sizeof(uint32_t))};
}

static void transfer_end(struct transfer *transfer)
{
    free(transfer->sites);
    vec_free(&transfer->words);
}

static uint32_t transfer_site(struct transfer *transfer, uint32_t id)
{
    if (!transfer->sites[id])
        transfer->sites[id] = site_table_adopt(&transfer->to->set.sites, site_by_id(&transfer->from->sites, id)) + 1;
    return transfer->sites[id] - 1;
}

static uint32_t transfer_context(const struct transfer *transfer, uint32_t id)
{
    struct interned context = transfer->from->contexts.values.items[id];
    return intern(&transfer->to->set.contexts, context.bytes, context.size);
}

static void add(struct fading_amount *sum, struct fading_amount more)
{
    sum->weight += more.weight;
    sum->samples += more.samples;
}

static void transfer_path(struct transfer *transfer, const struct path *old, struct fading_amount amount)
{
    struct path_set *set = &transfer->to->set;
    struct path path = {
        .depth = old->depth,
        .leaf = transfer_site(transfer, old->leaf),
        .context = transfer_context(transfer, old->context),
    };
    transfer->words.count = 0;
    for (uint32_t i = 0; i < old->depth; i++)
        vec_push(&transfer->words, transfer_site(transfer, old->sites[i]));
    vec_push(&transfer->words, path.leaf);
    vec_push(&transfer->words, path.context);

    uint32_t id = intern(&set->distinct_paths, transfer->words.items, transfer->words.count * sizeof(uint32_t));
    if (id == set->paths.count) {
        path.sites = set->distinct_paths.values.items[id].bytes;
        vec_push(&set->paths, path);
        vec_resize(&transfer->to->of_paths, set->paths.count);
    }
    add(&transfer->to->of_paths.items[id], amount);
}

static void transfer_frame(const struct transfer *transfer, const struct sampled_frame *old,
                           struct fading_amount amount)
{
    struct live_paths *live = transfer->to;
    struct sampled_frame sampled = {old->frame, transfer_context(transfer, old->context), .role = old->role};
    uint64_t key = (uint64_t)sampled.context << 34 | (uint64_t)sampled.role << 32 | sampled.frame->id;
    uint64_t place = map_get(&live->frame_places, key).number;
    if (!place) {
        vec_push(&live->set.sampled_frames, sampled);
        place = live->set.sampled_frames.count;
        vec_resize(&live->of_frames, place);
        map_set_number(&live->frame_places, key, place);
    }
    add(&live->of_frames.items[place - 1], amount);
}

static struct fading_amount from_whole(struct amount amount)
{
    return (struct fading_amount){(double)amount.weight, (double)amount.samples};
}

void live_paths_add(struct live_paths *live, const struct path_set *set)
{
    CLEANUP(transfer_end) struct transfer transfer = transfer_begin(set, live);
    vec_foreach (path, &set->paths)
        transfer_path(&transfer, path, from_whole(path->amount));
    vec_foreach (sampled, &set->sampled_frames)
        transfer_frame(&transfer, sampled, from_whole(sampled->amount));
}

/* Whether anything worth keeping is left. */
static bool scale(struct fading_amount *amount, double factor)
{
    amount->weight *= factor;
    amount->samples *= factor;
    return amount->samples >= FEWEST_SAMPLES;
}

static bool is_hidden(struct hidden_modes hidden, uint32_t cpumode)
{
    return cpumode == PERF_RECORD_MISC_KERNEL ? hidden.kernel : cpumode == PERF_RECORD_MISC_USER && hidden.user;
}

static struct live_paths scaled_copy(const struct live_paths *live, double factor, struct hidden_modes hidden)
{
    const struct path_set *set = &live->set;
    struct live_paths copy = {0};
    CLEANUP(transfer_end) struct transfer transfer = transfer_begin(set, &copy);
    for (size_t i = 0; i < set->paths.count; i++) {
        const struct path *path = &set->paths.items[i];
        struct fading_amount amount = live->of_paths.items[i];
        if (scale(&amount, factor) && !is_hidden(hidden, site_by_id(&set->sites, path->leaf)->cpumode))
            transfer_path(&transfer, path, amount);
    }
    for (size_t i = 0; i < set->sampled_frames.count; i++) {
        const struct sampled_frame *sampled = &set->sampled_frames.items[i];
        struct fading_amount amount = live->of_frames.items[i];
        if (scale(&amount, factor) && !is_hidden(hidden, sampled->frame->cpumode))
            transfer_frame(&transfer, sampled, amount);
    }
    return copy;
}

struct live_paths live_paths_faded(const struct live_paths *live, double factor)
{
    return scaled_copy(live, factor, (struct hidden_modes){0});
}

/* What one rounding leaves over goes to the next, so that the sum of many small amounts stays true. */
static uint64_t round_onward(double value, double *remainder)
{
    double sum = value + *remainder;
    uint64_t whole = sum + 0.5 < 0x1p64 ? (uint64_t)(sum + 0.5) : UINT64_MAX;
    *remainder = whole == UINT64_MAX ? 0 : sum - (double)whole;
    return whole;
}

static struct amount to_whole(struct fading_amount amount, struct fading_amount *remainder)
{
    return (struct amount){round_onward(amount.weight, &remainder->weight),
                           round_onward(amount.samples, &remainder->samples)};
}

struct path_set live_paths_copy(const struct live_paths *live, struct hidden_modes hidden)
{
    CLEANUP(live_paths_free) struct live_paths copy = scaled_copy(live, 1, hidden);
    struct path_set set = copy.set;
    copy.set = (struct path_set){0};
    site_table_label(&set.sites);
    struct fading_amount of_paths = {0}, of_frames = {0};
    for (size_t i = 0; i < set.paths.count; i++)
        set.paths.items[i].amount = to_whole(copy.of_paths.items[i], &of_paths);
    for (size_t i = 0; i < set.sampled_frames.count; i++)
        set.sampled_frames.items[i].amount = to_whole(copy.of_frames.items[i], &of_frames);
    return set;
}

void live_paths_free(struct live_paths *live)
{
    path_set_free(&live->set);
    vec_free(&live->of_paths);
    vec_free(&live->of_frames);
    map_free(&live->frame_places);
}
