#include "capture/signals.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static sigset_t ending_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (!is_ignored(SIGHUP)) /* as under nohup */
        sigaddset(&set, SIGHUP);
    return set;
}

bool signals_ending_is_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) || sigismember(&pending, SIGHUP);
}

sigset_t signals_admit_endings(void)
{
    sigset_t endings = ending_signals(), earlier;
    pthread_sigmask(SIG_UNBLOCK, &endings, &earlier);
    return earlier;
}

struct error *signals_open(struct signals *signals)
{
    sigset_t set = ending_signals();
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->fd < 0)
        return error_system(errno, "cannot wait for signals");
    pthread_sigmask(SIG_BLOCK, &set, &signals->earlier_mask);
    /* Were SIGCHLD ignored, the kernel would throw the command's status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->earlier_child_action);
    signals->is_open = true;
    return NULL;
}

void signals_restore(const struct signals *signals)
{
    sigaction(SIGCHLD, &signals->earlier_child_action, NULL);
    pthread_sigmask(SIG_SETMASK, &signals->earlier_mask, NULL);
}

void signals_close(struct signals *signals)
{
    if (!signals->is_open)
        return;
    signals_take(signals, 0);
    signals_restore(signals);
    close(signals->fd);
    signals->is_open = false;
}

enum interruption signals_take(const struct signals *signals, int timeout_ms)
{
    if (timeout_ms)
        poll(&(struct pollfd){.fd = signals->fd, .events = POLLIN}, 1, timeout_ms);
    enum interruption interruption = INTERRUPTION_NONE;
    struct signalfd_siginfo info;
    while (read(signals->fd, &info, sizeof info) == sizeof info)
        if (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM || info.ssi_signo == SIGHUP)
            interruption = info.ssi_code == SI_KERNEL ? INTERRUPTION_BY_TERMINAL : INTERRUPTION_BY_PROCESS;
    return interruption;
}

static sigset_t user_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    return set;
}

/* A blocked signal is kept though it is ignored, and one that comes after the recording then does no harm. */
void signals_listen_for_user(void)
{
    sigset_t set = user_signal();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

bool signals_take_user(void)
{
    sigset_t set = user_signal();
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == SIGUSR2;
}
