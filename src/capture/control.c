#include "capture/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>

#include "base/file.h"
#include "base/text.h"

static struct error *adopt_descriptor(const char *text, int forbidden_mode, int *fd)
{
    uint64_t number;
    if (!text_to_u64(text, &number) || number > INT_MAX)
        return error_new("'%s' is not the number of a descriptor", text);
    *fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    if (*fd < 0)
        return error_system(errno, "cannot use descriptor %s", text);
    if ((fcntl(*fd, F_GETFL) & O_ACCMODE) == forbidden_mode)
        return error_new("descriptor %s is not open for %s", text, forbidden_mode == O_WRONLY ? "reading" : "writing");
    return NULL;
}

/* Holding both ends, sear neither waits for a peer nor sees an end of file between two of them. */
static struct error *open_fifo(const char *path, UNUSED int forbidden_mode, int *fd)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_hint(error_system(errno, "cannot open '%s'", path), "Make it first, with mkfifo.");
    if (!S_ISFIFO(status.st_mode))
        return error_hint(error_new("'%s' is not a FIFO", path), "Make one with mkfifo.");
    *fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return *fd < 0 ? error_system(errno, "cannot open '%s'", path) : NULL;
}

static struct error *open_channels(struct control *control, const char *text)
{
    AUTO_FREE char *kind = xstrdup(text);
    char *acks = kind;
    strsep(&acks, ":");
    const char *commands = strsep(&acks, ",");
    if (!commands || !(text_equals(kind, "fd") || text_equals(kind, "fifo")))
        return error_hint(error_new("'%s' names no channel", text), "Write fd:CTL[,ACK] or fifo:CTL[,ACK].");
    __auto_type open_channel = text_equals(kind, "fd") ? adopt_descriptor : open_fifo;
    TRY(open_channel(commands, O_WRONLY, &control->command_fd));
    return acks && *acks ? open_channel(acks, O_RDONLY, &control->ack_fd) : NULL;
}

struct error *control_open(struct control *control, const char *text)
{
    *control = (struct control){.is_open = text != NULL, .command_fd = -1, .ack_fd = -1};
    return text ? error_wrap(open_channels(control, text), "--control") : NULL;
}

void control_close(struct control *control)
{
    if (!control->is_open)
        return;
    close_at_exit_of_scope(&control->command_fd);
    close_at_exit_of_scope(&control->ack_fd);
    control->is_open = false;
}

int control_descriptor(const struct control *control)
{
    return control->is_open && !control->has_ended ? control->command_fd : -1;
}

static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, 0) > 0;
}

static bool parse_command(const char *line, struct control_command *command)
{
    static const char *const verbs[] = {[CONTROL_ENABLE] = "enable",
                                        [CONTROL_DISABLE] = "disable",
                                        [CONTROL_STOP] = "stop",
                                        [CONTROL_PING] = "ping",
                                        [CONTROL_SNAPSHOT] = "snapshot"};
    size_t length = strcspn(line, " ");
    const char *name = line + length + strspn(line + length, " ");
    for (size_t verb = 0; verb < ARRAY_SIZE(verbs); verb++) {
        if (strlen(verbs[verb]) == length && text_starts_with(line, verbs[verb])) {
            *command = (struct control_command){(enum control_verb)verb, *name ? name : NULL};
            return true;
        }
    }
    return false;
}

/* A sender may leave the newline out. A whole command with nothing behind it counts, since short writes are atomic. */
static bool read_line(struct control *control)
{
    while (is_ready(control_descriptor(control), POLLIN)) {
        char byte;
        ssize_t size = read(control->command_fd, &byte, 1);
        if (size <= 0) {
            control->has_ended = size == 0 || (errno != EAGAIN && errno != EINTR);
            break;
        }
        if (byte == '\n' || byte == 0)
            return control->line_length > 0;
        control->line[control->line_length++] = byte;
        control->line[control->line_length] = 0;
        if (control->line_length == CONTROL_LINE_LIMIT - 1)
            return true;
    }
    return control->line_length && parse_command(control->line, &(struct control_command){0});
}

bool control_take(struct control *control, struct control_command *command, const struct notifier *notifier)
{
    if (!read_line(control))
        return false;
    control->line_length = 0;
    if (parse_command(control->line, command))
        return true;
    notify_warning(notifier, "'%s' is not a control command: sear knows enable, disable, snapshot, stop and ping",
                   control->line);
    control_acknowledge(control);
    return false;
}

/* perf sends the zero byte too, and its clients count on five bytes. */
void control_acknowledge(const struct control *control)
{
    static const char ack[] = "ack\n";
    if (control->is_open && is_ready(control->ack_fd, POLLOUT))
        file_write_all(control->ack_fd, ack, sizeof ack);
}
