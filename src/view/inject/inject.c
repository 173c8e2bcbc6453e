#include "view/inject/inject.h"

#include "trace/stream.h"
#include "view/inject/copy.h"

static bool resolves_samples(const struct inject_options *options)
{
    return options->unwind || options->identities.scope != IDENTIFY_NONE;
}

bool inject_reads_twice(const struct inject_options *options)
{
    return resolves_samples(options) || options->jit;
}

static void learn_from_sample(void *context, unsigned worker, const struct sample *sample)
{
    const struct additions *additions = context;
    if (additions->identities)
        identities_note(additions->identities, worker, sample);
    if (additions->chains)
        chains_note(additions->chains, worker, sample);
}

static struct error *survey(const struct inject_options *options, struct additions *additions)
{
    CLEANUP(profile_closep) struct profile *profile = NULL;
    struct profile_options reading = options->profile;
    reading.python = PYTHON_AS_RECORDED;
    TRY(profile_open(&reading, &profile));
    if (options->identities.scope != IDENTIFY_NONE)
        additions->identities = identities_new(&options->identities, profile_workers(profile));
    if (options->unwind)
        additions->chains = chains_new(profile_workers(profile));
    struct selection selection = {
        .with_stacks = options->unwind || options->identities.scope == IDENTIFY_HIT,
        .marks_every_stack = true,
        .with_guests = true,
    };
    TRY(profile_walk(profile, &selection, learn_from_sample, additions));
    if (additions->identities)
        identities_settle(additions->identities, profile, &options->profile.search, options->details);
    if (additions->chains && !chains_settle(additions->chains, profile, options->profile.input.notifier))
        chains_free(TAKE(additions->chains));
    return NULL;
}

static void additions_free(struct additions *additions)
{
    identities_free(additions->identities);
    chains_free(additions->chains);
    jitted_free(additions->jitted);
}

struct error *inject(const struct inject_options *options)
{
    CLEANUP(writer_closep) struct writer *writer = NULL;
    TRY(writer_open(&(struct writer_options){.path = options->output, .drop_old = options->drop_old, .is_copy = true},
                    &writer));
    CLEANUP(additions_free) struct additions additions = {0};
    struct reader_options input = options->profile.input;
    if (resolves_samples(options)) {
        TRY(survey(options, &additions));
        input.notifier = NULL; /* it has heard what is wrong with the input */
    }
    if (options->jit)
        TRY(jitted_collect(&options->profile, options->details, &additions.jitted));

    CLEANUP(reader_closep) struct reader *reader = NULL;
    TRY(reader_open(&input, &reader));
    TRY(trace_decode_in(reader, &options->profile.trace, &options->profile.search, input.notifier));
    return copy_recording(reader, writer, &additions, options->profile.input.notifier);
}
