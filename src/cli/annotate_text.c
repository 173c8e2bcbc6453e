#include "cli/annotate_text.h"

#include <errno.h>

#include "base/intern.h"
#include "base/parallel.h"
#include "cli/console.h"

enum {
    MAX_NOTES = 5
};

struct outcome {
    struct annotation *annotation;
    struct error *error;
};

struct run {
    const struct annotate_text_request *request;
    struct outcome outcomes[MAX_WORKERS];
    size_t printed;
    struct intern_table notes, messages;
    VEC(struct error *) obstacles; /* one for each message */
    struct error *failure;
};

static void outcome_clear(struct outcome *outcome)
{
    annotation_closep(&outcome->annotation);
    error_free(outcome->error);
    *outcome = (struct outcome){0};
}

static void annotate_one(void *context, unsigned worker, size_t index)
{
    struct run *run = context;
    const struct hot_function *hot = &run->request->functions[index];
    struct outcome *outcome = &run->outcomes[worker];
    outcome_clear(outcome);
    outcome->error = annotation_open(run->request->profile, hot->function, run->request->options, &hot->weights,
                                     &outcome->annotation);
}

static bool deliver_one(void *context, unsigned worker, size_t index)
{
    struct run *run = context;
    const struct annotate_text_request *request = run->request;
    struct outcome *outcome = &run->outcomes[worker];
    if (!outcome->error) {
        annotation_print(&request->printer, outcome->annotation, request->functions[index].section);
        run->printed++;
        vec_foreach (note, &outcome->annotation->notes)
            intern_string(&run->notes, *note);
    } else if (outcome->error->number == ENOENT) {
        run->failure = TAKE(outcome->error);
    } else if (!request->skips_missing &&
               intern_is_new(&run->messages, outcome->error->message, strlen(outcome->error->message))) {
        vec_push(&run->obstacles, TAKE(outcome->error));
    }
    return !run->failure && !request->printer.out->failure;
}

static void say_notes(const struct run *run)
{
    size_t count = run->notes.values.count;
    for (size_t i = 0; i < min_u64(count, MAX_NOTES); i++)
        console_say("%s", (const char *)run->notes.values.items[i].bytes);
    if (count > MAX_NOTES)
        console_say("source is absent or has changed in %zu more cases", count - MAX_NOTES);
    vec_foreach (obstacle, &run->obstacles)
        console_error(*obstacle);
}

static void run_free(struct run *run)
{
    for (size_t i = 0; i < MAX_WORKERS; i++)
        outcome_clear(&run->outcomes[i]);
    intern_free(&run->notes);
    intern_free(&run->messages);
    vec_foreach (obstacle, &run->obstacles)
        error_free(*obstacle);
    vec_free(&run->obstacles);
    error_free(run->failure);
}

struct error *annotate_text_print(const struct annotate_text_request *request)
{
    CLEANUP(run_free) struct run run = {request};
    parallel_in_order(profile_workers(request->profile), request->count, annotate_one, deliver_one, &run);
    TRY(output_flush(request->printer.out));
    if (!run.failure && !run.printed && run.obstacles.count)
        run.failure = run.obstacles.items[--run.obstacles.count];
    if (!request->is_quiet)
        say_notes(&run);
    return TAKE(run.failure);
}
