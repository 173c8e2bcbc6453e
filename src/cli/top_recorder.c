#include "cli/top_recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "capture/refusal.h"
#include "cli/console.h"

/* The recorder would advise only the largest change, whereas -p mostly takes none. */
static struct error *check_whole_cpus(const struct target_options *target)
{
    struct permissions permissions = permissions_read();
    int level = permissions.paranoid_level;
    if (target->pids || target->tids || target->user || permissions.is_privileged || level <= LEVEL_FOR_WHOLE_CPUS)
        return NULL;
    return error_hint(
        error_new("kernel.perf_event_paranoid is %d, which forbids an ordinary user to watch whole CPUs", level),
        "Watch your own processes with `sear top -p PID` or `sear top -u $USER`%s.\n"
        "For the whole machine, run sear as root, or run `sudo sysctl kernel.perf_event_paranoid=0`.",
        level > LEVEL_FOR_USER_SPACE ? ",\nafter `sudo sysctl kernel.perf_event_paranoid=2`" : "");
}

/* In a group of its own, the child is not reached by the keys of the terminal. */
static _Noreturn void run_child(const struct record_settings *settings, pid_t parent, int records, int messages)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || setpgid(0, 0) != 0 ||
        dup2(records, STDOUT_FILENO) < 0 || dup2(messages, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    struct recorder_summary summary;
    _exit(console_conclude(record_run(settings, "-", NULL, &summary), EXIT_SUCCESS));
}

struct error *top_recorder_start(struct top_recorder *recorder, const struct record_settings *settings)
{
    TRY(check_whole_cpus(&settings->recorder.target));
    int ends[2];
    AUTO_CLOSE int messages = memfd_create("messages", MFD_CLOEXEC);
    if (messages < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "cannot connect to the recorder");
    AUTO_CLOSE int reading_end = ends[0];
    AUTO_CLOSE int writing_end = ends[1];

    signal(SIGCHLD, SIG_DFL); /* were it ignored, the status would be lost */
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        return error_system(errno, "cannot start the recorder");
    if (child == 0) {
        close(reading_end);
        run_child(settings, parent, writing_end, messages);
    }
    *recorder = (struct top_recorder){child, reading_end, messages};
    reading_end = messages = -1;
    return NULL;
}

static char *take_messages(struct top_recorder *recorder)
{
    struct stat status;
    size_t size = fstat(recorder->messages, &status) == 0 ? (size_t)(status.st_size - recorder->messages_taken) : 0;
    char *text = xcalloc(size + 1, 1);
    ssize_t taken = pread(recorder->messages, text, size, recorder->messages_taken);
    recorder->messages_taken += taken > 0 ? taken : 0;
    return text;
}

/* A message is a line that starts with the prefix, and the lines that are indented under it. */
void top_recorder_relay_messages(struct top_recorder *recorder)
{
    static const char prefix[] = "sear: ", indent[] = "      ";
    AUTO_FREE char *text = take_messages(recorder);
    CLEANUP(output_free) struct output message = {0};
    for (char *rest = text; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        bool has_margin = text_starts_with(line, prefix) || text_starts_with(line, indent);
        output_text(&message, has_margin ? line + strlen(prefix) : line);
        if (rest && text_starts_with(rest, indent)) {
            output_char(&message, '\n');
        } else {
            console_say("%s", output_string(&message));
            message.size = 0;
        }
    }
}

bool top_recorder_stop(struct top_recorder *recorder, bool has_ended)
{
    if (!recorder->pid)
        return true;
    /* It has nothing to finish: no file, and no command. */
    if (!has_ended)
        kill(recorder->pid, SIGKILL);
    int status = 0;
    while (waitpid(recorder->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    top_recorder_relay_messages(recorder);
    if (has_ended && WIFSIGNALED(status))
        console_say("the recorder was ended by a signal: %s", strsignal(WTERMSIG(status)));
    close(recorder->records);
    close(recorder->messages);
    *recorder = (struct top_recorder){0};
    return !has_ended || status == 0;
}
