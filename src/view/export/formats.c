#include "view/export/formats.h"

#include "base/gzip.h"
#include "base/text.h"
#include "view/export/firefox.h"
#include "view/export/pprof.h"
#include "view/export/speedscope.h"
#include "view/export/trees.h"
#include "view/flame/folded.h"

static void write_pprof(const struct stack_set *set, UNUSED const char *title, struct output *out)
{
    CLEANUP(output_free) struct output plain = {0};
    pprof_write(set, 0, set->stacks.count, &plain);
    output_gzip(out, plain.data, plain.size);
}

static void write_folded(const struct stack_set *set, UNUSED const char *title, struct output *out)
{
    CLEANUP(flame_tree_freep) struct flame_tree *tree = flame_tree_new();
    stacks_to_tree(set, tree);
    flame_tree_finish(tree);
    flame_write_folded(tree, NULL, out);
}

static const struct export_format formats[] = {
    {"pprof",
     "profile.pb.gz",
     write_pprof,
     {.all_events = true, .thread_ids = true, .offsets = true, .lines = true},
     .is_binary = true,
     .lacks_fractions = true},
    {"speedscope", "profile.speedscope.json", speedscope_write, {.thread_ids = true, .moments = true}},
    {"firefox", "profile.firefox.json", firefox_write, {.thread_ids = true, .lines = true, .moments = true}},
    {"folded", "-", write_folded, {0}},
};

const struct export_format *export_format_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if (text_equals(formats[i].name, name))
            return &formats[i];
    return NULL;
}
