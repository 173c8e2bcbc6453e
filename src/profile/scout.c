#include "profile/scout.h"

#include "base/parallel.h"
#include "perfdata/run.h"

enum {
    STRETCH_SIZE = 8 * RUN_SIZE,
    STRETCHES_PER_WORKER = 64, /* in one sortie, which bounds the surveys that wait */
    /* The last record of a stretch reaches into the next, and a fault maps the pages around it too. */
    OVERREACH = 2 * (LONGEST_RECORD + 1)
};

typedef VEC(struct survey *) survey_list;

struct sortie {
    const struct index *index;
    struct block rest;
    survey_list *findings; /* by stretch */
};

/* From the start of the rest. Stretches lie on a grid of positions, as runs do. */
static size_t stretch_start(const struct block *rest, size_t stretch)
{
    return stretch ? min_u64(stretch * STRETCH_SIZE - rest->position % STRETCH_SIZE, rest->size) : 0;
}

static void survey_stretch(void *context, unsigned worker, size_t stretch)
{
    const struct sortie *sortie = context;
    const struct block *rest = &sortie->rest;
    size_t start = stretch_start(rest, stretch), end = stretch_start(rest, stretch + 1);
    size_t offset = min_u64(align_up(start, sizeof(uint64_t)), end);
    if (stretch)
        offset += run_guess_start(rest->bytes + offset, end - offset);
    while (offset < end) {
        struct block block = {.bytes = rest->bytes + offset, .position = rest->position + offset};
        struct run run = run_measure(block.bytes, rest->size - offset, block.position, false);
        if (!run.size)
            break;
        block.size = run.size;
        if (run_is_plain(&run)) {
            struct survey *survey = survey_new(sortie->index, worker, &block);
            survey_detach(survey);
            vec_push(&sortie->findings[stretch], survey);
        }
        offset += run.size + run.payload_size;
    }
    size_t from = start - min_u64(start, OVERREACH);
    block_evict(&(struct block){.bytes = rest->bytes + from, .size = min_u64(end + OVERREACH, rest->size) - from});
}

/* Each sample that reads counters needs a notice, so the notices would be a copy of the file. */
static bool reads_counters(const struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if ((*event)->attr.sample_type & PERF_SAMPLE_READ)
            return true;
    return false;
}

static void sally(struct scout *scout, const struct index *index, const struct block *rest)
{
    size_t count = min_u64((rest->position % STRETCH_SIZE + rest->size + STRETCH_SIZE - 1) / STRETCH_SIZE,
                           (size_t)index->workers * STRETCHES_PER_WORKER);
    scout_free(scout);
    scout->end = rest->position + stretch_start(rest, count);
    if (count < 2 || reads_counters(index->recording))
        return;
    AUTO_FREE survey_list *findings = xcalloc(count, sizeof *findings);
    parallel_for(index->workers, count, survey_stretch, &(struct sortie){index, *rest, findings});
    for (size_t i = 0; i < count; i++) {
        vec_foreach (survey, &findings[i])
            vec_push(&scout->surveys, *survey);
        vec_free(&findings[i]);
    }
}

struct survey *scout_next(struct scout *scout, const struct index *index)
{
    struct block rest = reader_rest(index->reader);
    if (!rest.size || index->workers < 2 || index->is_live)
        return NULL;
    if (rest.position >= scout->end)
        sally(scout, index, &rest);
    while (scout->next < scout->surveys.count &&
           scout->surveys.items[scout->next]->chunk->block.position <= rest.position) {
        struct survey *survey = scout->surveys.items[scout->next++];
        const struct block *block = &survey->chunk->block;
        if (block->position == rest.position && block->bytes == rest.bytes && index_is_current(index, survey->chunk)) {
            reader_skip(index->reader, block->size);
            return survey;
        }
        survey_free(survey);
    }
    return NULL;
}

void scout_free(struct scout *scout)
{
    while (scout->next < scout->surveys.count)
        survey_free(scout->surveys.items[scout->next++]);
    vec_free(&scout->surveys);
    *scout = (struct scout){0};
}
