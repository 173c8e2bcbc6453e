#include "cli/stack_input.h"

#include "cli/console.h"
#include "view/export/from_pprof.h"
#include "view/export/from_profile.h"
#include "view/export/merge.h"
#include "view/export/trees.h"
#include "view/flame/from_profile.h"
#include "view/flame/import/input.h"

struct open_input {
    struct flame_input file;
    struct input_settings settings;
    struct profile *profile; /* NULL unless it is a recording */
    struct text_source source;
};

static void open_input_close(struct open_input *input)
{
    profile_closep(&input->profile);
    flame_input_close(&input->file);
}

static struct error *refuse_naming_options(const struct input_settings *settings, const struct flame_input *file)
{
    const struct search_options *search = &settings->profile.search;
    const char *option = search->symfs                     ? "--symfs"
                         : search->kallsyms                ? "--kallsyms"
                         : search->vmlinux                 ? "--vmlinux"
                         : settings->hides_python          ? "--no-python"
                         : settings->keeps_python_dispatch ? "--python-dispatch"
                                                           : NULL;
    if (!option)
        return NULL;
    return error_new("cannot apply %s: %s is %s, whose frames are named already", option, file->name,
                     file->is_text ? "text" : "a pprof file");
}

/* Among several inputs, an option for naming applies to those that are recordings. */
static struct error *open_input(struct open_input *input, const struct stack_request *request, const char *path,
                                bool is_alone)
{
    static const struct filter everything = {0};
    TRY(flame_input_open(&input->file, path));
    input->source = (struct text_source){
        {request->filter ? request->filter : &everything, request->event, console_notifier_once(request->quiet)},
        input->file.name,
        .keep_mangled = request->input->demangle == CHOICE_NO};
    if (input->file.is_text || input->file.is_pprof)
        return is_alone ? refuse_naming_options(request->input, &input->file) : NULL;
    input->settings = *request->input;
    input->settings.path_count = 0;
    input->settings.profile.input.path = path;
    input->settings.profile.input.opened = input->file.recording;
    return input_open(&input->settings, request->quiet, &input->profile);
}

static struct error *read_text(const struct open_input *input, struct stack_set *set)
{
    CLEANUP(flame_tree_freep) struct flame_tree *tree = flame_tree_new();
    TRY(flame_from_text(tree, input->file.decoder, &input->source));
    flame_tree_finish(tree);
    stacks_from_tree(set, tree);
    return NULL;
}

static struct error *read_set(const struct open_input *input, struct stack_detail detail, struct stack_set *set)
{
    const struct flame_source *choice = &input->source.choice;
    if (input->file.is_text)
        return read_text(input, set);
    if (input->file.is_pprof) {
        TRY(stacks_from_pprof(set, input->file.decoder, &input->source, detail));
        return detail.all_events || choice->event ? NULL : stack_set_choose_measure(set, choice);
    }
    TRY(stacks_from_profile(set, input->profile, choice, detail));
    uint64_t last_write = input->settings.profile.search.recorded_by;
    if (!set->start_ns && last_write > set->duration_ns)
        set->start_ns = last_write - set->duration_ns;
    if (detail.all_events && !choice->event)
        return NULL;
    return error_wrap(stack_set_choose_measure(set, choice), "%s", input->file.name);
}

struct error *stack_input_read_set(const struct stack_request *request, const char *const *paths, size_t count,
                                   struct stack_detail detail, struct stack_set *set)
{
    for (size_t i = 0; i < count; i++) {
        CLEANUP(open_input_close) struct open_input input = {0};
        CLEANUP(stack_set_free) struct stack_set part = {0};
        TRY(open_input(&input, request, paths[i], count == 1));
        TRY(read_set(&input, detail, &part));
        TRY(stack_set_absorb(set, &part, input.file.name, input.source.choice.notifier));
    }
    return NULL;
}

struct error *stack_input_read_tree(const struct stack_request *request, const char *const *paths, size_t count,
                                    struct flame_tree *tree, struct quality *quality, bool *is_judged)
{
    CLEANUP(stack_set_free) struct stack_set set = {0};
    CLEANUP(open_input_close) struct open_input input = {0};
    if (count == 1)
        TRY(open_input(&input, request, paths[0], true));
    *is_judged = input.profile != NULL;
    if (input.profile && request->page)
        return page_from_profile(request->page, input.profile, &(struct page_options){input.source.choice}, quality);
    if (input.profile)
        return flame_from_profile(tree, input.profile, &input.source.choice, quality);
    if (input.file.is_text)
        return flame_from_text(tree, input.file.decoder, &input.source);
    struct stack_detail names_only = {0};
    TRY(count == 1 ? read_set(&input, names_only, &set)
                   : stack_input_read_set(request, paths, count, names_only, &set));
    stacks_to_tree(&set, tree);
    return NULL;
}
