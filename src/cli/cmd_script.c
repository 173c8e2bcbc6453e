#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/filter_options.h"
#include "cli/input.h"
#include "cli/input_spool.h"
#include "cli/losses.h"
#include "cli/pager.h"
#include "perfdata/stream.h"
#include "view/dump.h"
#include "view/header.h"
#include "view/script/script.h"

struct script_settings {
    struct input_settings input;
    struct filter filter;
    struct filter stops; /* its symbols are those of --stop-bt */
    struct script_options script;
    enum choice expand_inlined;
    uint64_t max_stack;
    bool relative_time, delta_time;
    bool dump, dump_unsorted, hides_packets;
    bool header, header_only, full_header;
};

static struct error *parse_fields(void *field, const struct option_use *use)
{
    return fields_choose(field, use->value);
}

static struct error *choose_trace_view(struct script_settings *settings, const char *letters, const char *fields)
{
    settings->input.trace = (struct trace_choice){letters, CHOICE_YES};
    settings->script.nanoseconds = true;
    return fields_choose(&settings->script.fields, fields);
}

static struct error *parse_call_trace(void *field, UNUSED const struct option_use *use)
{
    struct script_settings *settings = field;
    settings->script.pads_modules = true;
    return choose_trace_view(settings, "cewp", "-ip,-addr,-event,-period,+callindent");
}

static struct error *parse_call_return_trace(void *settings, UNUSED const struct option_use *use)
{
    return choose_trace_view(settings, "crewp", "-ip,-addr,-event,-period,+callindent,+flags");
}

static struct error *parse_instruction_trace(void *settings, const struct option_use *use)
{
    if (use->value && !text_equals(use->value, "raw"))
        return error_new("sear prints instructions only as bytes, which is 'raw'");
    return choose_trace_view(settings, "i0ns", "+insn,-event,-period");
}

#define AT(member) offsetof(struct script_settings, member)
static const struct option_spec script_options[] = {
    {'F', "fields", OPTION_CUSTOM, AT(script.fields), "[TYPE:]LIST",
     "the fields to print, or changes to them as in +pid,-period", .parse = parse_fields},
    {'G', "hide-call-graph", OPTION_FLAG, AT(script.hide_call_graph), NULL, "print only the sampled function"},
    {0, "max-stack", OPTION_NUMBER, AT(max_stack), "N",
     "print at most N frames of each stack (default: 127; 0 prints all)"},
    {0, "stop-bt", OPTION_CUSTOM, AT(stops.symbols), "FUNCTIONS", "end each stack at the first of these functions",
     .parse = filter_parse_names},
    {0, "inline", OPTION_SWITCH, AT(expand_inlined), NULL, "print inlined functions in every stack"},
    {0, "full-source-path", OPTION_FLAG, AT(script.paths.full_source), NULL, "print whole paths in the field srcline"},
    {0, "show-kernel-path", OPTION_FLAG, AT(script.paths.of_kernel), NULL,
     "print the files of the kernel and its modules"},
    {0, "ns", OPTION_FLAG, AT(script.nanoseconds), NULL, "print times to the nanosecond"},
    {0, "reltime", OPTION_FLAG, AT(relative_time), NULL, "print times from the first sample"},
    {0, "deltatime", OPTION_FLAG, AT(delta_time), NULL, "print times from the previous sample"},
    {0, "show-mmap-events", OPTION_FLAG, AT(script.shown.mmap), NULL, "also print each new mapping"},
    {0, "show-task-events", OPTION_FLAG, AT(script.shown.task), NULL, "also print each fork, new name and exit"},
    {0, "show-switch-events", OPTION_FLAG, AT(script.shown.context_switch), NULL, "also print each context switch"},
    {0, "show-lost-events", OPTION_FLAG, AT(script.shown.lost), NULL, "also print each loss of records"},
    {0, "show-bpf-events", OPTION_FLAG, AT(script.shown.bpf), NULL, "also print each load and unload of BPF code"},
    {0, "show-namespace-events", OPTION_FLAG, AT(script.shown.namespaces), NULL, "also print each thread's namespaces"},
    {0, "show-cgroup-events", OPTION_FLAG, AT(script.shown.cgroup), NULL, "also print each new control group"},
    {0, "show-text-poke-events", OPTION_FLAG, AT(script.shown.text_poke), NULL,
     "also print each change to the kernel's code"},
    {0, "show-round-events", OPTION_FLAG, AT(script.shown.round), NULL,
     "also print the end of each round, and everything in file order"},
    {0, "call-trace", OPTION_CUSTOM, 0, NULL, "print the calls of a hardware trace, indented",
     .parse = parse_call_trace},
    {0, "call-ret-trace", OPTION_CUSTOM, 0, NULL, "the same, with the returns", .parse = parse_call_return_trace},
    {0, "insn-trace", OPTION_CUSTOM, 0, "raw", "print every instruction of a hardware trace", OPTION_VALUE_ATTACHED,
     parse_instruction_trace},
    {'D', "dump-raw-trace", OPTION_FLAG, AT(dump), NULL, "print every record, as bytes and decoded"},
    {0, "dump-unsorted-raw-trace", OPTION_FLAG, AT(dump_unsorted), NULL, "the same, in file order"},
    {0, "header", OPTION_FLAG, AT(header), NULL, "print the recording's header first"},
    {0, "header-only", OPTION_FLAG, AT(header_only), NULL, "print only the header"},
    {'I', "show-info", OPTION_FLAG, AT(full_header), NULL, "add topologies and caches to the header"},
    {'a', "all-cpus", OPTION_LACKING},
    {'g', "gen-script", OPTION_LACKING},
    {'L', "Latency", OPTION_LACKING},
    {'l', "list", OPTION_LACKING},
    {'s', "script", OPTION_LACKING},
    {'v', "verbose", OPTION_LACKING},
    {'d', "debug-mode", OPTION_LACKING},
    {0, "addr-range", OPTION_LACKING},
    {0, "addr2line", OPTION_LACKING},
    {0, "demangle-kernel", OPTION_LACKING},
    {0, "dlarg", OPTION_LACKING},
    {0, "dlfilter", OPTION_LACKING},
    {0, "graph-function", OPTION_LACKING},
    {0, "guest-code", OPTION_LACKING},
    {0, "guestkallsyms", OPTION_LACKING},
    {0, "guestmodules", OPTION_LACKING},
    {0, "guestmount", OPTION_LACKING},
    {0, "guestvmlinux", OPTION_LACKING},
    {0, "list-dlfilters", OPTION_LACKING},
    {0, "max-blocks", OPTION_LACKING},
    {0, "per-event-dump", OPTION_LACKING},
    {0, "show-on-off-events", OPTION_LACKING},
    {0, "stitch-lbr", OPTION_LACKING},
    {0, "switch-off", OPTION_LACKING},
    {0, "switch-on", OPTION_LACKING},
    {0, "xed", OPTION_LACKING},
    {0},
};

static void script_settings_free(struct script_settings *settings)
{
    filter_free(&settings->filter);
    filter_free(&settings->stops);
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
    if (settings->max_stack != MAX_STACK_UNSET)
        script->max_depth =
            settings->max_stack ? (uint32_t)min_u64(settings->max_stack, MAX_STACK_DEPTH) : MAX_STACK_DEPTH;
    script->paths.kernel_image = settings->input.profile.search.vmlinux;
    script->last_functions = &settings->stops.symbols;
    settings->dump |= settings->dump_unsorted;
    script->in_file_order = settings->dump_unsorted || script->shown.round;
    script->filter = &settings->filter;
    return NULL;
}

static void settle_input(struct script_settings *settings)
{
    struct input_settings *input = &settings->input;
    input->profile.without_hindsight = true;
    input->profile.trace.is_for_script = true;
    input->profile.trace.follows_calls = fields_asked_for(&settings->script.fields) & FIELD(CALLINDENT);
    settings->hides_packets = input->trace.is_wanted == CHOICE_NO;
    if (settings->dump)
        input->trace.is_wanted = CHOICE_NO;
}

static struct error *print_samples(const struct script_settings *settings, struct profile *profile, struct output *out)
{
    if (out->terminal)
        console_end_progress();
    struct script_tally tally;
    TRY(script_write(profile, &settings->script, out, &tally));
    TRY(output_flush(out));
    console_end_progress();
    warn_of_losses(profile);
    if (tally.cut_stacks)
        console_say("%" PRIu64 " stacks are cut at %d frames, as in perf; --max-stack 0 prints them whole",
                    tally.cut_stacks, USUAL_STACK_DEPTH);
    if (!tally.samples)
        console_say(filter_is_empty(&settings->filter) ? "there are no samples to print"
                                                       : "no sample matches the filters");
    return NULL;
}

/* The dump reads the recording once more, and leaves the warnings to the profile. */
static struct error *print_dump(struct script_settings *settings, struct profile *profile, struct output *out)
{
    const struct profile_options *input = &settings->input.profile;
    CLEANUP(reader_closep) struct reader *reader = NULL;
    TRY(reader_open(&(struct reader_options){input->input.path, input->input.force}, &reader));
    const struct dump_options options = {input->input.path, &input->search,
                                         .in_file_order = settings->script.in_file_order,
                                         .hides_trace = settings->hides_packets};
    CLEANUP(dump_freep) struct dump *dump = dump_new(reader, &options);
    settings->script.dump = dump;
    return print_samples(settings, profile, out);
}

static void fit_to_trace(struct script_settings *settings, const struct profile *profile)
{
    const struct trace_options *trace = &settings->input.profile.trace;
    struct script_options *script = &settings->script;
    script->fields.traced = profile_has_trace(profile) ? profile_recording(profile) : NULL;
    script->shown.trace_errors = trace->decodes;
    if (!script->max_depth && max_u64(trace->callchain_size, trace->added_callchain_size) > USUAL_STACK_DEPTH)
        script->max_depth = MAX_STACK_DEPTH;
}

static struct error *run_script(struct invocation *call)
{
    CLEANUP(script_settings_free) struct script_settings settings = {.max_stack = MAX_STACK_UNSET};
    TRY(options_parse(&script_command, &settings, call));
    TRY(options_limit_operands(call, 0, "Name a recording with -i. sear does not run perf's Perl and Python scripts."));
    TRY(settle_options(&settings));

    if (settings.dump && text_equals(input_path(&settings.input), "-"))
        TRY(input_spool());
    CLEANUP(profile_closep) struct profile *profile = NULL;
    settle_input(&settings);
    TRY(input_open(&settings.input, false, &profile));
    fit_to_trace(&settings, profile);
    pipe_widen(STDOUT_FILENO);
    CLEANUP(output_free) struct output out = console_output();
    pager_start(&out);
    if (settings.header || settings.header_only)
        header_print(profile_recording(profile), settings.full_header, &out);
    if (settings.header_only)
        return output_flush(&out);
    return settings.dump ? print_dump(&settings, profile, &out) : print_samples(&settings, profile, &out);
}

const struct command script_command = {
    .name = "script",
    .summary = "Print every sample of a recording",
    .usage = "[OPTIONS]",
    .description = "Fields:" FIELD_NAMES ".\n"
                   "Of these, callindent, synth, insn, insnlen and ipc are for hardware traces.\n"
                   "Types of event: hw, sw, trace, raw, break, synth.",
    .groups = (const struct option_group[]){{input_options, AT(input)},
                                            {no_python_options, AT(input)},
                                            {trace_choice_options, AT(input.trace)},
                                            {script_options, 0},
                                            {filter_options, AT(filter)},
                                            {0}},
    .run = run_script,
};
