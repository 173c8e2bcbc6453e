#include "profile/needed_modules.h"

#include "profile/internal.h"

static void ignore_sample(UNUSED void *context, UNUSED unsigned worker, UNUSED const struct sample *sample)
{
}

struct error *profile_needed_modules(struct profile *profile, module_list *out)
{
    TRY(profile_walk(profile, &(struct selection){.with_stacks = true}, ignore_sample, NULL));
    const struct timeline *timeline = profile_timeline(profile);
    AUTO_FREE bool *is_needed = xcalloc(timeline_module_count(timeline), sizeof *is_needed);
    for (uint32_t id = 0; id < profile_frame_count(profile); id++) {
        const struct module *module = frame_table_frame(&profile->frames, id)->module;
        if (module)
            is_needed[module->index] = true;
    }
    for (size_t i = 0; i < timeline_module_count(timeline); i++) {
        struct module *module = timeline_module(timeline, i);
        bool has_file =
            module->kind == MODULE_FILE || module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_MODULE;
        if (is_needed[i] && has_file)
            vec_push(out, module);
    }
    return NULL;
}
