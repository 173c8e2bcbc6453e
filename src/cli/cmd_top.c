#include "cli/commands.h"
#include "cli/console.h"
#include "cli/top_screen.h"
#include "cli/top_table.h"
#include "tui/terminal.h"

static struct error *show(struct top_session *session)
{
    const struct top_settings *settings = session->settings;
    TRY(top_session_open(session));
    if (!session->profile)
        return NULL;
    bool is_interactive = !settings->stdio && (settings->tui || terminal_is_available());
    return is_interactive ? top_screen_run(session) : top_table_run(session);
}

static struct error *run_top(struct invocation *call)
{
    CLEANUP(top_settings_free) struct top_settings settings = {0};
    TRY(top_settings_init(&settings, call->config));
    TRY(options_parse(&top_command, &settings, call));
    TRY(options_limit_operands(call, 0,
                               "top starts no command. Start it yourself, and watch it with `sear top -p PID`."));

    struct target_options *target = &settings.record.recorder.target;
    target->all_cpus |= !record_has_target(&settings.record) && !target->user;

    struct top_session session = {&settings};
    struct error *error = show(&session);
    if (!top_session_close(&session))
        call->status = EXIT_FAILURE;
    else if (session.has_ended && !error)
        console_say("all that was being watched has ended");
    return error;
}

const struct command top_command = {
    .name = "top",
    .summary = "Show where running processes or the machine spend their time, live",
    .usage = "[-p PIDS | -t TIDS | -u USER | -a | -C CPUS] [OPTIONS]",
    .description = "Shows the screen of report, and updates it as samples come; older ones fade. It writes no file.\n"
                   "Keys: q ends it, p pauses, z shows only new samples, K and U hide the kernel and user code.",
    .groups = top_option_groups,
    .run = run_top,
};
