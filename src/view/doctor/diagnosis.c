#include "view/doctor/diagnosis.h"

#include <inttypes.h>

#include "base/shell.h"
#include "base/text.h"
#include "view/doctor/cures.h"
#include "view/doctor/figures.h"
#include "view/doctor/packages.h"

enum {
    MOST_BINARIES = 10, /* for one cause */
    SHARE_WIDTH = 8,
    CAUSE_INDENT = SHARE_WIDTH + 2,
    BINARY_INDENT = CAUSE_INDENT + SHARE_WIDTH,
    VERDICT_WIDTH = 5,
    SUBJECT_WIDTH = 19
};

struct cause {
    enum flaw flaw;
    uint64_t count;
    const struct finding *largest[MOST_BINARIES];
    size_t binaries; /* in all */
};

struct section_of_flaws {
    const char *title;
    enum flaw first, end;
    uint64_t whole;
};

static void write_indented(const char *text, int indent, struct output *out)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; rest;)
        output_printf(out, "%*s%s\n", indent, "", strsep(&rest, "\n"));
}

static void write_share(struct share share, int indent, const char *text, struct output *out)
{
    output_printf(out, "%*s  %s\n", indent - 2, share.text, text);
}

static bool may_be_packaged(const char *path)
{
    return (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/")) ||
           text_starts_with(path, "/lib") || text_starts_with(path, "/bin/") || text_starts_with(path, "/sbin/");
}

static void write_command(const char *before, const char *word, const char *after, struct output *out)
{
    output_printf(out, "%*s%s", BINARY_INDENT, "", before);
    output_shell_word(out, word);
    output_printf(out, "%s\n", after);
}

static void write_binaries(const struct cause *cause, uint64_t whole, struct packages *packages, struct output *out)
{
    size_t shown = min_u64(cause->binaries, MOST_BINARIES);
    const char *paths[MOST_BINARIES] = {0}, *debug_packages[MOST_BINARIES] = {0};
    for (size_t i = 0; i < shown; i++)
        paths[i] = cause->largest[i]->module->path;
    bool lacks_symbols = cause->flaw == FLAW_STRIPPED, needs_archive = false;
    if (lacks_symbols)
        packages_find_debug(packages, paths, shown, debug_packages);
    for (size_t i = 0; i < shown; i++) {
        write_share(share_of_count(cause->largest[i]->count, whole), BINARY_INDENT, paths[i], out);
        if (debug_packages[i])
            write_command("sudo apt install ", debug_packages[i], "", out);
        else if (lacks_symbols && packages->system == PACKAGES_RPM && may_be_packaged(paths[i]))
            write_command("sudo dnf debuginfo-install $(rpm -qf ", paths[i], ")", out);
        needs_archive |= debug_packages[i] && text_ends_with(debug_packages[i], "-dbgsym");
    }
    if (cause->binaries > shown)
        output_printf(out, "%*sand %zu more\n", BINARY_INDENT, "", cause->binaries - shown);
    if (needs_archive && packages->debug_archive)
        output_printf(out, "%*sapt finds -dbgsym packages in `%s`.\n", CAUSE_INDENT, "", packages->debug_archive);
}

static bool debuginfod_helps(enum flaw flaw)
{
    return flaw == FLAW_STRIPPED || flaw == FLAW_FILE_NOT_FOUND || flaw == FLAW_FILE_CHANGED;
}

static void write_cause(const struct cause *cause, uint64_t whole, struct packages *packages, struct output *out)
{
    const struct cure *cure = cure_of(cause->flaw);
    write_share(share_of_count(cause->count, whole), CAUSE_INDENT, cure->cause, out);
    write_binaries(cause, whole, packages, out);
    write_indented(cure->advice, CAUSE_INDENT, out);
    if (debuginfod_helps(cause->flaw))
        output_printf(out, "%*sFor a distribution's files, set DEBUGINFOD_URLS%s%s.\n", CAUSE_INDENT, "",
                      packages->debuginfod ? "=" : " to its ", packages->debuginfod ? packages->debuginfod : "server");
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    return a->count != b->count ? compare_u64(b->count, a->count) : compare_u64(a->flaw, b->flaw);
}

static void write_section(const struct quality *quality, struct section_of_flaws section, struct packages *packages,
                          struct output *out)
{
    struct cause causes[FLAW_COUNT] = {0};
    vec_foreach (finding, &quality->findings) {
        if (finding->flaw < section.first || finding->flaw >= section.end)
            continue;
        struct cause *cause = &causes[finding->flaw];
        cause->flaw = finding->flaw;
        cause->count += finding->count;
        if (finding->module && cause->binaries++ < MOST_BINARIES)
            cause->largest[cause->binaries - 1] = finding;
    }
    qsort(causes, FLAW_COUNT, sizeof *causes, compare_causes);
    if (causes[0].count)
        output_printf(out, "\n%s\n", section.title);
    for (size_t i = 0; i < FLAW_COUNT && causes[i].count; i++)
        write_cause(&causes[i], section.whole, packages, out);
}

static bool leaves_out_kernel(const struct recording *recording)
{
    vec_foreach (event, &recording->events)
        if (!(*event)->attr.exclude_kernel)
            return false;
    return true;
}

static void write_missing_samples(const struct quality *quality, const struct recording *recording, struct output *out)
{
    const struct share unknown = {"?"};
    if (quality->lost_samples || quality->throttlings || leaves_out_kernel(recording) || !quality->samples)
        output_text(out, "\nSamples that are missing\n");
    if (quality->lost_samples) {
        write_share(share_lost(quality), CAUSE_INDENT, "were lost, as the kernel's buffers were full", out);
        write_indented("Sample less often (-F, -c), or raise -m.", CAUSE_INDENT, out);
    }
    if (quality->throttlings) {
        AUTO_FREE char *text = xasprintf("the kernel throttled sampling %" PRIu64 " time%s", quality->throttlings,
                                         quality->throttlings == 1 ? "" : "s");
        write_share(unknown, CAUSE_INDENT, text, out);
        write_indented("Sample less often (-F, -c), or raise kernel.perf_event_max_sample_rate.", CAUSE_INDENT, out);
    }
    if (leaves_out_kernel(recording)) {
        write_share(unknown, CAUSE_INDENT, "time in the kernel was not sampled", out);
        write_indented("Record without :u, as root or after `sudo sysctl kernel.perf_event_paranoid=1`.", CAUSE_INDENT,
                       out);
    }
    if (!quality->samples) {
        write_share(unknown, CAUSE_INDENT, "there is no sample at all", out);
        write_indented("Record for longer, or at a higher rate with -F.", CAUSE_INDENT, out);
    }
}

void diagnosis_write(const struct quality *quality, const struct recording *recording, const char *root,
                     struct output *out)
{
    figures_write_samples(quality->samples, out);
    figures_write(quality, out);
    output_char(out, '\n');

    CLEANUP(packages_close) struct packages packages = packages_open(root);
    const struct section_of_flaws sections[] = {
        {"Stacks that are not whole, as a share of all samples", FLAW_NO_STACK, FIRST_FLAW_OF_NAMES, quality->samples},
        {"Frames with no name, as a share of all frames", FIRST_FLAW_OF_NAMES, FLAW_COUNT, quality->frames},
    };
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
        write_section(quality, sections[i], &packages, out);
    write_missing_samples(quality, recording, out);
}

void diagnosis_write_machine(const struct examination *examination, struct output *out)
{
    output_printf(out, "%s\n\n", examination->standing);
    vec_foreach (check, &examination->checks) {
        const struct error *obstacle = check->obstacle;
        output_printf(out, "%-*s%-*s%s\n", VERDICT_WIDTH, obstacle ? "NO" : "yes", SUBJECT_WIDTH, check->subject,
                      obstacle ? obstacle->message : check->gain);
        if (obstacle && obstacle->hint)
            write_indented(obstacle->hint, VERDICT_WIDTH + SUBJECT_WIDTH, out);
    }
}
