
#include "base/disarmed.h"
#include "base/text.h"
#include "binary/elf_file.h"
#include "binary/running_kernel.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "view/buildid_list.h"

struct buildid_list_settings {
    struct input_settings input;
    bool with_hits, kernel, kernel_maps;
    int verbosity;
};

#define AT(member) offsetof(struct buildid_list_settings, member)

static const struct option_spec buildid_list_options[] = {
    {'i', "input", OPTION_STRING, AT(input.profile.input.path), "FILE",
     "a recording or an ELF file (default: perf.data; - is standard input)"},
    {'f', "force", OPTION_FLAG, AT(input.profile.input.force), NULL, "accept a recording of another user"},
    {'H', "with-hits", OPTION_FLAG, AT(with_hits), NULL, "list only the files that samples were taken in"},
    {'k', "kernel", OPTION_FLAG, AT(kernel), NULL, "print the build id of the running kernel"},
    {'m', "kernel-maps", OPTION_FLAG, AT(kernel_maps), NULL, "list the running kernel and its modules"},
    {'v', "verbose", OPTION_COUNT, AT(verbosity), NULL, "also tell of each entry of the table, on standard error"},
    {0},
};

static struct error *list_kernel(struct output *out)
{
    struct build_id id = running_kernel_build_id();
    if (!id.size)
        return error_new("the running kernel does not tell its build id in /sys/kernel/notes");
    buildid_write(&id, out);
    return NULL;
}

static void tell_of_entries(const struct recording *recording)
{
    char text[BUILD_ID_TEXT_SIZE];
    vec_foreach (entry, &recording->build_ids) {
        AUTO_FREE char *path = text_disarmed(xstrdup(entry->path));
        console_say("build id event received for %s: %s [%u]", path, build_id_format(&entry->id, text), entry->id.size);
    }
}

static struct error *list_recording(struct buildid_list_settings *settings, struct output *out)
{
    CLEANUP(profile_closep) struct profile *profile = NULL;
    settings->input.trace.is_wanted = CHOICE_NO;
    TRY(input_open(&settings->input, false, &profile));
    TRY(buildid_list_write(profile, settings->with_hits, out));
    console_end_progress();
    if (settings->verbosity)
        tell_of_entries(profile_recording(profile));
    return NULL;
}

static struct error *list_input(struct buildid_list_settings *settings, struct output *out)
{
    const char *path = input_path(&settings->input);
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    if (!text_equals(path, "-"))
        error_free(elf_file_open(path, &file));
    if (!file)
        return list_recording(settings, out);
    if (!file->build_id.size)
        return error_hint(error_new("'%s' has no build id", path), "Link it with -Wl,--build-id.");
    buildid_write(&file->build_id, out);
    return NULL;
}

static struct error *run_buildid_list(struct invocation *call)
{
    struct buildid_list_settings settings = {0};
    TRY(options_parse(&buildid_list_command, &settings, call));
    TRY(options_limit_operands(call, 0, "Name a recording or an ELF file with -i."));
    CLEANUP(output_free) struct output out = console_output();
    if (settings.kernel)
        TRY(list_kernel(&out));
    else if (settings.kernel_maps)
        buildid_list_write_kernel_maps(&out);
    else
        TRY(list_input(&settings, &out));
    pager_start(&out);
    return output_flush(&out);
}

const struct command buildid_list_command = {
    .name = "buildid-list",
    .summary = "List the build ids of a recording, a binary or the kernel",
    .usage = "[OPTIONS]",
    .groups = (const struct option_group[]){{buildid_list_options, 0}, {0}},
    .run = run_buildid_list,
};
