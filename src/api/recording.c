#include <errno.h>

#include "api/boundary.h"
#include "api/frames.h"
#include "perfdata/source.h"
#include "profile/quality.h"
#include "profile/render.h"

struct sear_recording {
    struct profile *profile;
    struct notifier notifier;
    struct public_frames frames;
    VEC(const char *) warnings;
    struct arena texts;
    uint64_t lost_samples;
    bool is_walked, is_abandoned;
};

struct opening {
    const char *path;
    unsigned flags;
    struct sear_recording *opened;
};

struct walk {
    struct sear_recording *recording;
    sear_visitor *visit;
    void *context;
    struct output nowhere; /* the rendering has no text, and is stopped by making this fail */
};

DEFINE_CLEANUP(struct sear_recording *, sear_recording_close)

static void keep_warning(void *context, const char *message)
{
    struct sear_recording *recording = context;
    const char *copy = arena_strdup(&recording->texts, message);
    vec_push(&recording->warnings, copy);
}

static struct error *open_recording(void *context)
{
    struct opening *opening = context;
    TRY(boundary_check_flags(opening->flags, SEAR_ANY_OWNER | SEAR_SYMBOLS_ONLY));
    CLEANUP(sear_recording_closep) struct sear_recording *recording = xcalloc(1, sizeof *recording);
    recording->notifier = (struct notifier){.warn = keep_warning, .context = recording};
    recording->frames.is_symbols_only = opening->flags & SEAR_SYMBOLS_ONLY;
    struct profile_options options = {
        .input = {.path = arena_strdup(&recording->texts, opening->path),
                  .force = opening->flags & SEAR_ANY_OWNER,
                  .notifier = &recording->notifier},
        .search = {.recorded_by = source_last_write(opening->path), .notifier = &recording->notifier},
    };
    TRY(profile_open(&options, &recording->profile));
    if (profile_has_trace(recording->profile))
        notify_warning(&recording->notifier, "its hardware trace is left out; 'sear inject --itrace' makes it samples");
    opening->opened = TAKE(recording);
    return NULL;
}

const struct sear_error *sear_recording_open(const char *path, unsigned flags, struct sear_recording **out)
{
    struct opening opening = {path, flags};
    const struct sear_error *error = boundary_call(open_recording, &opening, &(bool){false});
    *out = opening.opened;
    return error;
}

void sear_recording_close(struct sear_recording *recording)
{
    if (!recording || recording->is_abandoned)
        return;
    profile_close(recording->profile);
    public_frames_free(&recording->frames);
    vec_free(&recording->warnings);
    arena_free(&recording->texts);
    free(recording);
}

static void show_sample(void *context, UNUSED unsigned worker, const struct sample *sample, UNUSED struct output *text)
{
    struct walk *walk = context;
    struct public_frames *frames = &walk->recording->frames;
    if (walk->nowhere.failure)
        return;
    public_frames_take_stack(frames, walk->recording->profile, sample);
    const struct sear_sample shown = {
        .event = sample->event->name,
        .weight = sample->fields.period,
        .time_ns = sample->fields.time,
        .pid = sample->fields.pid,
        .tid = sample->fields.tid,
        .cpu = sample->fields.cpu,
        .thread = sample->thread.comm,
        .frames = frames->stack.items,
        .depth = frames->stack.count,
    };
    if (!walk->visit(&shown, walk->context))
        walk->nowhere.failure = ECANCELED;
}

static bool takes_no_briefs(UNUSED void *context, UNUSED const struct event *event)
{
    return false;
}

static struct error *walk_recording(void *context)
{
    struct walk *walk = context;
    struct sear_recording *recording = walk->recording;
    if (recording->is_walked)
        return error_hint(error_system(EALREADY, "a recording is walked only once"), "Open it again.");
    recording->is_walked = true;
    const struct rendering rendering = {
        .selection = {.with_stacks = true, .marks_every_stack = true},
        .sample = show_sample,
        .takes_briefs = takes_no_briefs,
        .context = walk,
        .is_sequential = true,
    };
    CLEANUP(error_freep) struct error *error = profile_render(recording->profile, &rendering, &walk->nowhere);
    output_free(&walk->nowhere);
    struct quality quality = {0};
    quality_count_losses(&quality, recording->profile);
    recording->lost_samples = quality.lost_samples;
    return walk->nowhere.failure ? NULL : TAKE(error);
}

const struct sear_error *sear_recording_walk(struct sear_recording *recording, sear_visitor *visit, void *context)
{
    struct walk walk = {recording, visit, context, {.name = "the visitor", .fd = -1}};
    return boundary_call(walk_recording, &walk, &recording->is_abandoned);
}

uint64_t sear_recording_lost_samples(const struct sear_recording *recording)
{
    return recording->lost_samples;
}

const char *sear_recording_warning(const struct sear_recording *recording, size_t index)
{
    return index < recording->warnings.count && !recording->is_abandoned ? recording->warnings.items[index] : NULL;
}
