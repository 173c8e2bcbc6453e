#include <unistd.h>

#include "cli/console.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "view/header.h"
#include "view/script/script.h"

struct script_settings {
    struct input_settings input;
    struct filter filter;
    struct script_options script;
    enum choice expand_inlined;
    uint64_t max_stack;
    bool relative_time, delta_time;
    bool header, header_only, full_header;
};

static struct error *parse_fields(void *field, const struct option_use *use)
{
    return fields_choose(field, use->value);
}

#define AT(member) offsetof(struct script_settings, member)
#define LACKING(letter, name)                                                                                          \
    {                                                                                                                  \
        letter, name, OPTION_LACKING                                                                                   \
    }

static const struct option_spec script_options[] = {
    {'F', "fields", OPTION_CUSTOM, AT(script.fields), "[TYPE:]LIST",
     "the fields to print, or changes to them as in +pid,-period", .parse = parse_fields},
    {'G', "hide-call-graph", OPTION_FLAG, AT(script.hide_call_graph), NULL, "print only the sampled function"},
    {0, "max-stack", OPTION_NUMBER, AT(max_stack), "N", "print at most N frames of each stack; 0 prints all"},
    {0, "inline", OPTION_SWITCH, AT(expand_inlined), NULL, "print inlined functions in every stack"},
    {0, "full-source-path", OPTION_FLAG, AT(script.full_source_path), NULL, "print whole paths in the field srcline"},
    {0, "ns", OPTION_FLAG, AT(script.nanoseconds), NULL, "print times to the nanosecond"},
    {0, "reltime", OPTION_FLAG, AT(relative_time), NULL, "print times from the first sample"},
    {0, "deltatime", OPTION_FLAG, AT(delta_time), NULL, "print times from the previous sample"},
    {0, "show-mmap-events", OPTION_FLAG, AT(script.show_mmap), NULL, "also print each new mapping"},
    {0, "show-task-events", OPTION_FLAG, AT(script.show_task), NULL, "also print each fork, new name and exit"},
    {0, "show-switch-events", OPTION_FLAG, AT(script.show_switch), NULL, "also print each context switch"},
    {0, "show-lost-events", OPTION_FLAG, AT(script.show_lost), NULL, "also print each loss of records"},
    {0, "show-bpf-events", OPTION_FLAG, AT(script.show_bpf), NULL, "also print each load and unload of BPF code"},
    {0, "header", OPTION_FLAG, AT(header), NULL, "print the recording's header first"},
    {0, "header-only", OPTION_FLAG, AT(header_only), NULL, "print only the header"},
    {'I', "show-info", OPTION_FLAG, AT(full_header), NULL, "add topologies and caches to the header"},
    LACKING('a', "all-cpus"),
    LACKING('D', "dump-raw-trace"),
    LACKING('g', "gen-script"),
    LACKING('L', "Latency"),
    LACKING('l', "list"),
    LACKING('s', "script"),
    LACKING('v', "verbose"),
    LACKING('d', "debug-mode"),
    LACKING(0, "addr-range"),
    LACKING(0, "addr2line"),
    LACKING(0, "call-ret-trace"),
    LACKING(0, "call-trace"),
    LACKING(0, "demangle-kernel"),
    LACKING(0, "dlarg"),
    LACKING(0, "dlfilter"),
    LACKING(0, "dump-unsorted-raw-trace"),
    LACKING(0, "graph-function"),
    LACKING(0, "guest-code"),
    LACKING(0, "guestkallsyms"),
    LACKING(0, "guestmodules"),
    LACKING(0, "guestmount"),
    LACKING(0, "guestvmlinux"),
    LACKING(0, "insn-trace"),
    LACKING(0, "itrace"),
    LACKING(0, "list-dlfilters"),
    LACKING(0, "max-blocks"),
    LACKING(0, "per-event-dump"),
    LACKING(0, "show-cgroup-events"),
    LACKING(0, "show-kernel-path"),
    LACKING(0, "show-namespace-events"),
    LACKING(0, "show-on-off-events"),
    LACKING(0, "show-round-events"),
    LACKING(0, "show-text-poke-events"),
    LACKING(0, "stitch-lbr"),
    LACKING(0, "stop-bt"),
    LACKING(0, "switch-off"),
    LACKING(0, "switch-on"),
    LACKING(0, "xed"),
    {0},
};

static void script_settings_free(struct script_settings *settings)
{
    filter_free(&settings->filter);
}

static struct error *settle_options(struct script_settings *settings)
{
    struct script_options *script = &settings->script;
    if (settings->relative_time && settings->delta_time)
        return error_new("--reltime and --deltatime cannot be used together");
    if (settings->relative_time || settings->delta_time)
        script->time_origin = settings->relative_time ? TIME_FROM_FIRST_SAMPLE : TIME_FROM_PREVIOUS_SAMPLE;
    if (settings->expand_inlined != CHOICE_UNSET)
        script->inlining = settings->expand_inlined == CHOICE_YES ? INLINING_ALWAYS : INLINING_NEVER;
    script->max_depth = (uint32_t)min_u64(settings->max_stack, MAX_STACK_DEPTH);
    script->filter = &settings->filter;
    return NULL;
}

static void warn_of_tracepoints(const struct recording *recording)
{
    vec_foreach (event, &recording->events) {
        if ((*event)->attr.type == PERF_TYPE_TRACEPOINT) {
            console_say("the values that tracepoints carry are not printed");
            return;
        }
    }
}

static struct error *print_samples(const struct script_settings *settings, struct profile *profile, struct output *out)
{
    warn_of_tracepoints(profile_recording(profile));
    if (out->terminal)
        console_end_progress();
    uint64_t samples;
    TRY(script_write(profile, &settings->script, out, &samples));
    TRY(output_flush(out));
    console_end_progress();
    if (!samples)
        console_say(filter_is_empty(&settings->filter) ? "there are no samples to print"
                                                       : "no sample matches the filters");
    return NULL;
}

extern const struct command script_command;

static struct error *run_script(int argc, char **argv, UNUSED int *status)
{
    CLEANUP(script_settings_free) struct script_settings settings = {0};
    TRY(options_parse(&script_command, &settings, &argc, argv));
    if (argc)
        return error_hint(error_new("unexpected argument '%s'", argv[0]),
                          "Name a recording with -i. sear does not run perf's Perl and Python scripts.");
    TRY(settle_options(&settings));

    CLEANUP(profile_closep) struct profile *profile = NULL;
    settings.input.profile.without_hindsight = true;
    TRY(input_open(&settings.input, false, &profile));
    CLEANUP(output_free) struct output out = output_to(STDOUT_FILENO, "standard output");
    if (settings.header || settings.header_only)
        header_print(profile_recording(profile), settings.full_header, &out);
    return settings.header_only ? output_flush(&out) : print_samples(&settings, profile, &out);
}

const struct command script_command = {
    .name = "script",
    .summary = "Print every sample of a recording",
    .usage = "[OPTIONS]",
    .description = "Fields: comm, pid, tid, cpu, misc, time, period, event, addr, data_src, weight, ins_lat,\n"
                   "retire_lat, ip, sym, symoff, dso, dsoff, srcline, phys_addr, data_page_size, code_page_size.\n"
                   "Types of event: hw, sw, trace, raw, break.",
    .groups =
        (const struct option_group[]){
            {input_options, AT(input)}, {script_options, 0}, {filter_options, AT(filter)}, {0}},
    .run = run_script,
};
