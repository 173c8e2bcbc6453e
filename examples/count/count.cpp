// Counts what it takes to touch 1,000 fresh pages.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include <sear/sear.h>

static void check(const sear_error *error)
{
    if (error) {
        std::fprintf(stderr, "%s\n", error->message);
        std::exit(1);
    }
}

int main(int argc, char **argv)
{
    const size_t page = getpagesize(), size = 1000 * page;
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    madvise(memory, size, MADV_NOHUGEPAGE);

    sear_counters *counters;
    check(sear_counters_open(argc > 1 ? argv[1] : "page-faults,task-clock,instructions", 0, &counters));
    sear_counters_start(counters);
    for (size_t offset = 0; offset < size; offset += page)
        static_cast<volatile char *>(memory)[offset] = 1;
    check(sear_counters_stop(counters));

    const sear_count *count;
    for (size_t i = 0; (count = sear_counters_get(counters, i)); i++) {
        if (count->state == SEAR_COUNT_EXACT || count->state == SEAR_COUNT_SCALED)
            std::printf("%s: %.10g%s%s\n", count->event, count->value, *count->unit ? " " : "", count->unit);
        else
            std::printf("%s: not counted: %s\n", count->event, count->reason ? count->reason : "it got no turn");
    }
    sear_counters_close(counters);
}
