#include "cli/truncation_guard.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/file.h"

static void supply_zeros(int number, siginfo_t *fault, UNUSED void *context)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    static const char warning[] = "sear: a file was cut short while it was being read; some names may be missing\n";
    int earlier_errno = errno;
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
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = supply_zeros, .sa_flags = SA_SIGINFO}, NULL);
}
