#include "cli/stack_input.h"

#include "cli/console.h"
#include "view/flame/from_profile.h"
#include "view/flame/import/input.h"
#include "view/flame/import/text.h"

static struct flame_source source_of(const struct stack_request *request)
{
    static const struct filter everything = {0};
    return (struct flame_source){request->filter ? request->filter : &everything, request->event,
                                 console_notifier(request->quiet)};
}

static struct error *read_text(const struct stack_request *request, const struct flame_input *input,
                               struct flame_tree *tree)
{
    const struct input_settings *settings = request->input;
    const struct search_options *search = &settings->profile.search;
    const char *option = search->symfs                     ? "--symfs"
                         : search->kallsyms                ? "--kallsyms"
                         : search->vmlinux                 ? "--vmlinux"
                         : settings->hides_python          ? "--no-python"
                         : settings->keeps_python_dispatch ? "--python-dispatch"
                                                           : NULL;
    if (option)
        return error_new("cannot apply %s: %s is text, whose frames are named already", option, input->name);
    struct text_source source = {source_of(request), input->name, .keep_mangled = settings->demangle == CHOICE_NO};
    return flame_from_text(tree, input->decoder, &source);
}

struct error *stack_input_read_tree(const struct stack_request *request, const char *const *paths, UNUSED size_t count,
                                    struct flame_tree *tree, struct quality *quality, bool *is_judged)
{
    CLEANUP(flame_input_close) struct flame_input input = {0};
    TRY(flame_input_open(&input, paths[0]));
    if (input.is_text)
        return read_text(request, &input, tree);
    struct input_settings settings = *request->input;
    settings.profile.input.path = paths[0];
    settings.path_count = 0;
    settings.profile.input.opened = input.recording;
    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(input_open(&settings, request->quiet, &profile));
    struct flame_source source = source_of(request);
    *is_judged = true;
    return flame_from_profile(tree, profile, &source, quality);
}
