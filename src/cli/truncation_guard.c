#include "cli/truncation_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/utf8.h"

enum {
    MOST_RECORDINGS = 128, /* each takes a descriptor */
    WITNESS_SIZE = 64,
    CHECK_INTERVAL_US = 200000
};

struct watched {
    int fd;
    off_t size;
    char witness[WITNESS_SIZE]; /* from the middle, for a recorder rewrites both ends */
    char *complaint;
};

/* A signal handler reads this, so entries are only ever added. */
static struct {
    bool is_on;
    atomic_size_t count;
    struct watched recordings[MOST_RECORDINGS];
} guard;

static void read_witness(const struct watched *recording, char *witness)
{
    if (pread(recording->fd, witness, WITNESS_SIZE, recording->size / 2) != WITNESS_SIZE)
        memset(witness, 0, WITNESS_SIZE);
}

static const struct watched *find_changed(void)
{
    for (size_t i = 0; i < guard.count; i++) {
        const struct watched *recording = &guard.recordings[i];
        struct stat status;
        char witness[WITNESS_SIZE];
        read_witness(recording, witness);
        if ((fstat(recording->fd, &status) == 0 && status.st_size < recording->size) ||
            memcmp(witness, recording->witness, sizeof witness) != 0)
            return recording;
    }
    return NULL;
}

void guard_check_recordings(void)
{
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    const struct watched *changed = find_changed();
    if (!changed)
        return;
    while (atomic_flag_test_and_set(&is_ending))
        pause();
    file_write_all(STDERR_FILENO, changed->complaint, strlen(changed->complaint));
    _exit(EXIT_FAILURE);
}

/* Other bytes in the place of checked ones raise no signal by themselves. A screen's handler sees this one first, and
 * restores the terminal. */
static void *keep_watch(UNUSED void *argument)
{
    while (!find_changed())
        usleep(CHECK_INTERVAL_US);
    raise(SIGBUS);
    return NULL;
}

static void start_watch(void)
{
    sigset_t others, earlier;
    sigfillset(&others);
    sigdelset(&others, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &others, &earlier);
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_watch, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

void guard_recording(int fd, const char *name)
{
    struct stat status;
    if (!guard.is_on || guard.count == MOST_RECORDINGS || fstat(fd, &status) != 0)
        return;
    struct watched *recording = &guard.recordings[guard.count];
    *recording = (struct watched){fcntl(fd, F_DUPFD_CLOEXEC, 0), status.st_size};
    read_witness(recording, recording->witness);
    recording->complaint = xasprintf("sear: %s was cut short or written over while it was being read\n"
                                     "      Run the command again, or on a copy.\n",
                                     name);
    utf8_disarm_for_terminal(recording->complaint, strlen(recording->complaint));
    if (!guard.count++)
        start_watch();
}

static void supply_zeros(int number, siginfo_t *fault, UNUSED void *context)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    static const char warning[] = "sear: a file was cut short while it was being read; some names may be missing\n";
    int earlier_errno = errno;
    guard_check_recordings();
    size_t page_size = (size_t)getpagesize();
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page_size;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (!atomic_flag_test_and_set(&has_warned)) {
        file_write_all(STDERR_FILENO, warning, sizeof warning - 1);
    }
    errno = earlier_errno;
}

void guard_against_truncation(void)
{
    guard.is_on = true;
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = supply_zeros, .sa_flags = SA_SIGINFO}, NULL);
}
