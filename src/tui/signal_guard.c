#include "tui/signal_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A handler has no other way to reach them. */
static struct {
    int terminal, notices[2];
    pid_t owner;
    struct termios modes;
    char sequence[256];
    struct sigaction previous[NSIG];
    bool is_caught[NSIG];
} guard;

static void send_bytes(int fd, const void *bytes, size_t size)
{
    int saved = errno;
    while (write(fd, bytes, size) < 0 && errno == EINTR)
        continue;
    errno = saved;
}

static void leave_notice(int number, UNUSED siginfo_t *info, UNUSED void *context)
{
    send_bytes(guard.notices[1], &(uint8_t){(uint8_t)number}, 1);
}

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}

static void restore_and_die(int number, siginfo_t *info, UNUSED void *context)
{
    if (getpid() == guard.owner) {
        send_bytes(guard.terminal, guard.sequence, strlen(guard.sequence));
        tcsetattr(guard.terminal, TCSANOW, &guard.modes);
    }
    sigaction(number, &guard.previous[number], NULL);
    /* A true fault comes again by itself, and with its address. */
    if (!is_fault(number) || info->si_code <= 0)
        raise(number);
}

static void catch_signal(int number)
{
    struct sigaction *previous = &guard.previous[number];
    if (number == SIGCHLD || number == SIGURG || number == SIGTTIN || number == SIGTTOU ||
        sigaction(number, NULL, previous) != 0 || (previous->sa_handler != SIG_DFL && !is_fault(number)))
        return;
    bool is_notice = number == SIGTSTP || number == SIGCONT || number == SIGWINCH;
    struct sigaction action = {.sa_sigaction = is_notice ? leave_notice : restore_and_die,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    guard.is_caught[number] = sigaction(number, &action, NULL) == 0;
}

struct error *signal_guard_start(int terminal, const struct termios *modes, int *notices)
{
    if (pipe2(guard.notices, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_system(errno, "cannot make a pipe");
    *notices = guard.notices[0];
    guard.terminal = terminal;
    guard.owner = getpid();
    guard.modes = *modes;
    guard.sequence[0] = '\0';
    for (int number = 1; number < NSIG; number++)
        catch_signal(number);
    return NULL;
}

void signal_guard_set_sequence(const char *sequence)
{
    snprintf(guard.sequence, sizeof guard.sequence, "%s", sequence);
}

void signal_guard_suspend(void)
{
    sigaction(SIGTSTP, &guard.previous[SIGTSTP], NULL);
    raise(SIGTSTP);
    catch_signal(SIGTSTP);
}

void signal_guard_stop(void)
{
    for (int number = 1; number < NSIG; number++) {
        if (guard.is_caught[number])
            sigaction(number, &guard.previous[number], NULL);
        guard.is_caught[number] = false;
    }
    close(guard.notices[0]);
    close(guard.notices[1]);
}
