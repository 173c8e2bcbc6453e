/* Makes one module for each distinct thing that a recording maps, under the names that perf gives it. */
#pragma once

#include "base/intern.h"
#include "perfdata/recording.h"
#include "perfdata/sideband.h"
#include "timeline/module.h"

/* Start it zeroed but for the first two fields. */
struct module_set {
    const struct recording *recording;
    const struct search_options *search;

    VEC(struct module *) modules;
    struct intern_table keys; /* numbered as the modules are */
    struct intern_table texts;
    struct map build_id_by_path; /* an interned path to its place in recording.build_ids, plus one */
    size_t build_ids_seen;
    struct arena arena;
};

void module_set_free(struct module_set *set);

/* A name from the recording, disarmed and interned. */
const char *module_set_text(struct module_set *set, const char *text);

struct module *module_for_user_mapping(struct module_set *set, const struct mmap_record *mmap);

/* All the anonymous code of a process. */
struct module *module_for_jit_code(struct module_set *set, int32_t pid);

/* The kernel or one of its modules; NULL for any other kernel mapping. */
struct module *module_for_kernel_mapping(struct module_set *set, const struct mmap_record *mmap);

struct module *module_for_kernel_symbol(struct module_set *set, const struct ksymbol_record *symbol);

/* For the kernel's own mapping, the symbol at its file offset, such as "_text". It may be empty. */
const char *kernel_reference_symbol(const struct mmap_record *mmap);

/* "/lib/modules/6.1/snd-pcm.ko.xz" is called "[snd_pcm]". The caller frees the name. */
char *kernel_module_name(const char *path);

struct module *module_for_python_source(struct module_set *set, const char *path, uint64_t digest);
