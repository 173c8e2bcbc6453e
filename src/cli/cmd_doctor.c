
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "view/doctor/diagnosis.h"

static struct error *judge_recording(struct input_settings *input, struct output *out)
{
    CLEANUP(profile_closep) struct profile *profile = NULL;
    TRY(input_open(input, false, &profile));
    CLEANUP(quality_free) struct quality quality = {0};
    TRY(quality_of_profile(&quality, profile));
    console_end_progress();
    const char *symfs = input->profile.search.symfs;
    diagnosis_write(&quality, profile_recording(profile), symfs ? symfs : "", out);
    return NULL;
}

static void judge_machine(struct output *out, int *status)
{
    CLEANUP(examination_free) struct examination examination = examine_machine();
    diagnosis_write_machine(&examination, out);
    if (!examination.can_sample)
        *status = EXIT_FAILURE;
}

static struct error *run_doctor(struct invocation *call)
{
    struct input_settings input = {0};
    bool has_arguments = call->argc > 1;
    TRY(options_parse(&doctor_command, &input, call));
    TRY(options_limit_operands(call, 0, "Name a recording with -i."));
    CLEANUP(output_free) struct output out = console_output();
    if (has_arguments)
        TRY(judge_recording(&input, &out));
    else
        judge_machine(&out, &call->status);
    return output_flush(&out);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say what this machine allows, or what a recording lacks, and the cure",
    .usage = "\n-i FILE [OPTIONS]",
    .description = "Alone, it tries what a profiler needs, and gives the smallest fix for each thing that is blocked.\n"
                   "With a recording, it lists why stacks are not whole, frames have no name and samples are missing.",
    .groups = (const struct option_group[]){{input_options, 0}, {0}},
    .run = run_doctor,
};
