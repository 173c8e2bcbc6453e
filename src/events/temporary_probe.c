#include "events/temporary_probe.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "binary/elf_file.h"
#include "events/probe/entries.h"
#include "events/probe/kernel_image.h"
#include "events/probe/names.h"
#include "events/probe/places.h"
#include "events/probe/processor.h"
#include "events/program_search.h"

/* The same in every kernel that has these PMUs. */
#define CONFIG_RETURN 1
#define CONFIG_SEMAPHORE_SHIFT 32

uint64_t temporary_probe_registers(const struct written_probe *probe)
{
    const struct probe_processor *processor = probe_processor(ARCH_HOST);
    return probe->is_return ? processor->result_mask : processor->argument_mask;
}

static struct error *check_return_probe(const struct event_list *list, const char *path)
{
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    TRY(elf_file_open(path, &file));
    if (is_go_program(file))
        return error_hint(error_new("%s is a Go program, which a return probe crashes when a stack grows", path),
                          "Probe only the entry, with uprobe.");
    warn_of_exceptions(file, list->options.notifier);
    return NULL;
}

static struct error *find_places(const struct event_list *list, const char *path, const struct written_probe *probe,
                                 probe_places *places)
{
    struct probe_place place = {0};
    if (!text_to_u64(probe->function, &place.offset))
        return probe_find_places(path, probe->function, probe->offset, probe->is_return ? NULL : list->options.notifier,
                                 places);
    place.offset += probe->offset;
    vec_push(places, place);
    return NULL;
}

static struct error *add_user_sites(struct event_list *list, const struct written_probe *probe,
                                    struct temporary_site site, temporary_sites *out)
{
    AUTO_FREE char *path = NULL;
    TRY(program_search(probe->file, &path));
    AUTO_VEC probe_places places = {0};
    TRY(find_places(list, path, probe, &places));
    if (probe->is_return)
        TRY(check_return_probe(list, path));
    site.config1 = (uintptr_t)arena_strdup(&list->arena, path);
    vec_foreach (place, &places) {
        site.config2 = place->offset;
        if (places.count > 1)
            site.label = arena_printf(&list->arena, "@%#" PRIx64, site.config2);
        vec_push(out, site);
        vec_last(out)->config |= place->semaphore_offset << CONFIG_SEMAPHORE_SHIFT;
    }
    return NULL;
}

static struct error *add_kernel_matches(struct event_list *list, const char *pattern, struct temporary_site site,
                                        temporary_sites *out)
{
    const struct search_options defaults = {0};
    CLEANUP(probe_image_close) struct probe_image kernel = {0};
    AUTO_VEC probe_symbols functions = {0};
    TRY(kernel_image_open(&kernel, NULL, &defaults));
    TRY(probe_image_find(&kernel, pattern, &functions));
    vec_foreach (function, &functions) {
        site.config1 = (uintptr_t)arena_strdup(&list->arena, (*function)->mangled);
        site.label = arena_printf(&list->arena, "@%s", (*function)->mangled);
        vec_push(out, site);
    }
    return NULL;
}

struct error *temporary_probe_find_sites(struct event_list *list, const struct written_probe *probe,
                                         temporary_sites *out)
{
    if (probe->is_return && (probe->offset || is_marker_name(probe->function)))
        return error_new("a return probe must be on the first instruction of a function");
    const char *pmu_name = probe->file ? "uprobe" : "kprobe";
    const struct pmu *pmu = pmu_find(&list->pmus, pmu_name);
    if (!pmu)
        return error_hint(error_new("this kernel has no %s PMU", pmu_name),
                          "That takes Linux 4.17, built with CONFIG_%cPROBE_EVENTS.", probe->file ? 'U' : 'K');
    struct temporary_site site = {"", pmu->type, probe->is_return ? CONFIG_RETURN : 0};
    if (probe->file)
        return add_user_sites(list, probe, site, out);
    if (!text_to_u64(probe->function, &site.config2))
        site = (struct temporary_site){"", site.type, site.config, (uintptr_t)probe->function};
    site.config2 += probe->offset;
    if (is_glob(probe->function))
        return add_kernel_matches(list, probe->function, site, out);
    vec_push(out, site);
    return NULL;
}

struct error *temporary_probe_blame(const struct written_probe *probe, int number)
{
    enum {
        KERNEL_ENOTSUPP = 524
    };
    if (number == EACCES || number == EPERM)
        return error_hint(error_new("a probe needs privilege: %s", probe->file ? "CAP_SYS_ADMIN" : "CAP_PERFMON"),
                          "Run sear as root; in a container, add that capability. Kernel lockdown forbids kprobes.");
    if (number == EILSEQ || number == KERNEL_ENOTSUPP)
        return error_hint(error_new("no instruction that can be probed starts there"), "Try another offset.");
    if (probe->file)
        return number == EINVAL ? error_new("the kernel cannot probe that place of %s", probe->file) : NULL;
    if (number == EADDRNOTAVAIL)
        return error_hint(error_new("the kernel has several functions named '%s'", probe->function),
                          "Give the address of one, from /proc/kallsyms.");
    if (number == ENOENT || number == EINVAL)
        return error_hint(error_new("the kernel has no function '%s' that may be probed", probe->function),
                          "/proc/kallsyms lists its functions. For one of a program, name the file too.");
    return NULL;
}
