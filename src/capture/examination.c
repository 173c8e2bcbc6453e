#include "capture/examination.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/output.h"
#include "base/trial.h"
#include "capture/sampling/ring.h"
#include "capture/sampling/sampling.h"

#define PROBED_TRACEPOINT "sched/sched_switch"

enum {
    YAMA_FOR_NOBODY = 3,
    KALLSYMS_LINES_TO_TRY = 4096 /* past the per-CPU symbols, some of which are truly at zero */
};

DEFINE_CLEANUP(FILE *, fclose)

static const struct event_scope own_task = {THIS_TASK, EVERY_CPU};

static bool add(struct examination *examination, const char *subject, const char *gain, struct error *obstacle)
{
    vec_push(&examination->checks, (struct check){subject, gain, obstacle});
    return !obstacle;
}

static struct perf_event_attr probe(uint32_t type, uint64_t config, bool with_kernel)
{
    return (struct perf_event_attr){.size = PERF_ATTR_SIZE_VER0,
                                    .type = type,
                                    .config = config,
                                    .sample_period = 1000000,
                                    .sample_type = type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : PERF_SAMPLE_IP,
                                    .disabled = true,
                                    .exclude_kernel = !with_kernel,
                                    .exclude_hv = !with_kernel};
}

static void attempt_event(const void *attr, void *result)
{
    *(int *)result = event_open(attr, own_task, NO_GROUP);
}

/* 0 or an errno. A copy of the process asks, since a seccomp filter may answer by killing it. */
static int answer_to(const struct perf_event_attr *attr, const struct permissions *permissions)
{
    int fd = 0;
    if (!trial_run(attempt_event, attr, &fd, sizeof fd))
        return permissions->has_seccomp_filter ? EPERM : EAGAIN;
    return fd >= 0 ? 0 : -fd;
}

static struct error *try_event(struct perf_event_attr attr, const struct permissions *permissions)
{
    int number = answer_to(&attr, permissions);
    return number ? refusal_cause(&(struct refusal){number, NULL, &attr, own_task}, permissions) : NULL;
}

static struct error *try_hardware(const struct permissions *permissions)
{
    const struct perf_event_attr cycles = probe(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false);
    if (!refusal_means_absent(answer_to(&cycles, permissions)))
        return try_event(cycles, permissions);
    return error_hint(error_new("there is no PMU that can sample, so cpu-clock stands in for cycles"),
                      "In a virtual machine, turn on the hypervisor's PMU.");
}

static bool kallsyms_shows_addresses(void)
{
    CLEANUP(fclosep) FILE *list = fopen("/proc/kallsyms", "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    for (int i = 0; list && i < KALLSYMS_LINES_TO_TRY && getline(&line, &capacity, list) > 0; i++)
        if (line[strspn(line, "0")] != ' ')
            return true;
    return false;
}

static struct error *try_kernel_names(const struct permissions *permissions)
{
    if (kallsyms_shows_addresses())
        return NULL;
    if (access("/proc/kallsyms", R_OK) != 0)
        return error_hint(error_system(errno, "cannot read /proc/kallsyms"), "Name the kernel's image with --vmlinux.");
    long long restriction = file_read_number("/proc/sys/kernel/kptr_restrict", 0);
    bool is_exempt = permissions_include(CAP_SYSLOG);
    bool is_too_paranoid = !is_exempt && permissions->paranoid_level > LEVEL_FOR_KERNEL;
    if (restriction)
        return error_hint(error_new("kernel.kptr_restrict is %lld, which hides the kernel's addresses", restriction),
                          "Run `sudo sysctl kernel.kptr_restrict=%d%s`.", is_exempt,
                          is_too_paranoid ? " kernel.perf_event_paranoid=1" : "");
    if (is_too_paranoid)
        return error_hint(error_new("kernel.perf_event_paranoid is %d, which hides the kernel's addresses",
                                    permissions->paranoid_level),
                          "Run `sudo sysctl kernel.perf_event_paranoid=1`, or give sear CAP_SYSLOG.");
    return error_hint(error_new("/proc/kallsyms is masked, as in some containers"),
                      "Name a copy from the host with --kallsyms.");
}

static struct error *try_tracepoints(const struct permissions *permissions)
{
    static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        AUTO_FREE char *path = xasprintf("%s/events/" PROBED_TRACEPOINT "/id", places[i]);
        long long id = file_read_number(path, -1);
        if (id >= 0)
            return try_event(probe(PERF_TYPE_TRACEPOINT, (uint64_t)id, true), permissions);
        if (i == 0 && access(path, R_OK) != 0 && errno == EACCES)
            return error_hint(error_new("this user may not read %s", places[i]),
                              "Run `sudo mount -o remount,mode=750,gid=%u %s`, or run sear as root.", getegid(),
                              places[i]);
    }
    if (access(places[0], F_OK) != 0)
        return error_hint(error_new("this kernel shows no tracefs"), "Use one built with CONFIG_EVENT_TRACING.");
    return error_hint(error_new("tracefs is not mounted"), "Run `sudo mount -t tracefs nodev %s`.", places[0]);
}

static bool is_enough(const struct flow *wanted, uint64_t ring_size)
{
    struct flow granted = budget_fit(wanted, ring_size);
    return granted.frequency == wanted->frequency && granted.stack_size >= STACK_COPY_ENOUGH;
}

static struct error *explain_small_rings(const struct flow *wanted, uint64_t size, size_t cpu_count,
                                         const struct permissions *permissions)
{
    uint64_t needed = size;
    while (!is_enough(wanted, needed))
        needed *= 2;
    if (rings_size_limit(cpu_count, permissions) >= needed)
        return error_hint(error_new("the limit is high enough, but part of it is in use"),
                          "End this user's other profilers.");
    struct flow granted = budget_fit(wanted, size);
    return error_hint(error_new("buffers of %" PRIu64 " KiB limit -g to %" PRIu64 " Hz and %u KiB of stack", size >> 10,
                                granted.frequency, granted.stack_size >> 10),
                      "Raise `ulimit -l` to %" PRIu64 ", or run `sudo sysctl kernel.perf_event_mlock_kb=%" PRIu64 "`.",
                      needed * cpu_count >> 10, (needed + (uint64_t)getpagesize()) >> 10);
}

static struct error *try_locked_memory(const struct permissions *permissions)
{
    CLEANUP(target_free) struct target target = {0};
    TRY(target_resolve(&target, &(struct target_options){0}, true, NULL));
    const id_set *cpus = &target.online_cpus;
    const struct flow wanted = {.frequency = DEFAULT_FREQUENCY, .followers = 1, .stack_size = STACK_COPY_AMPLE};
    CLEANUP(rings_close) ring_set rings = {0};
    TRY(rings_open(&rings, &(struct ring_request){cpus, budget_ring_size(&wanted, cpus->count), 2, "cpu-clock"}));
    uint64_t size = rings.items[0].size;
    return is_enough(&wanted, size) ? NULL : explain_small_rings(&wanted, size, cpus->count, permissions);
}

static struct error *check_sample_rate(void)
{
    long long limit = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", DEFAULT_FREQUENCY);
    if (limit >= DEFAULT_FREQUENCY)
        return NULL;
    return error_hint(error_new("kernel.perf_event_max_sample_rate is %lld", limit),
                      "Run `sudo sysctl kernel.perf_event_max_sample_rate=%d`.", DEFAULT_FREQUENCY);
}

/* Yama lets a process read its descendants, so it is the child that reads its parent. */
static void attempt_reading_parent(const void *shared_byte, void *result)
{
    char byte;
    const struct iovec here = {&byte, 1}, there = {(void *)shared_byte, 1};
    *(int *)result = process_vm_readv(getppid(), &here, 1, &there, 1, 0) == 1 ? 0 : errno;
}

static struct error *try_other_memory(const struct permissions *permissions)
{
    int number = 0;
    if (!trial_run(attempt_reading_parent, "", &number, sizeof number))
        number = EPERM;
    if (!number)
        return NULL;
    long long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (scope >= YAMA_FOR_NOBODY || (scope && !permissions_include(CAP_SYS_PTRACE)))
        return error_hint(error_new("kernel.yama.ptrace_scope is %lld; sampling with -p works all the same", scope),
                          scope >= YAMA_FOR_NOBODY
                              ? "Only a restart with a lower value undoes that."
                              : "Run `sudo sysctl kernel.yama.ptrace_scope=0`, or run sear as root.");
    if (permissions->has_seccomp_filter)
        return error_hint(error_new("a seccomp filter blocks process_vm_readv"),
                          "In a container, add the capability: `docker run --cap-add SYS_PTRACE`.");
    return error_hint(error_system(number, "cannot read a process of this user"), "Give sear CAP_SYS_PTRACE.");
}

static const char *describe_standing(struct arena *arena, const struct permissions *permissions)
{
    static const struct {
        unsigned number;
        const char *name;
    } capabilities[] = {{CAP_PERFMON, "CAP_PERFMON"},
                        {CAP_SYS_ADMIN, "CAP_SYS_ADMIN"},
                        {CAP_SYSLOG, "CAP_SYSLOG"},
                        {CAP_IPC_LOCK, "CAP_IPC_LOCK"},
                        {CAP_SYS_PTRACE, "CAP_SYS_PTRACE"}};
    CLEANUP(output_free) struct output held = {0};
    for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
        if (permissions_include(capabilities[i].number))
            output_printf(&held, " %s", capabilities[i].name);
    return arena_printf(arena, "User %u, with%s\nkernel.perf_event_paranoid is %d, and there is %s seccomp filter",
                        geteuid(), held.size ? output_string(&held) : " no capability that helps",
                        permissions->paranoid_level, permissions->has_seccomp_filter ? "a" : "no");
}

static void examine_sampling(struct examination *examination, const struct permissions *permissions)
{
    const struct perf_event_attr clock = probe(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true);
    add(examination, "kernel time", "system calls and page faults are sampled too", try_event(clock, permissions));
    add(examination, "whole CPUs", "-a and -C",
        refusal_foresee(&(struct refusal){EACCES, NULL, &clock, {ANY_TASK, 0}}, permissions));
    add(examination, "hardware counters", "cycles is the default event", try_hardware(permissions));
    add(examination, "locked memory", "the buffers have room for deep stacks at the default rate",
        try_locked_memory(permissions));
    add(examination, "sample rate", "the kernel's limit allows the default rate", check_sample_rate());
    add(examination, "tracepoints", "tracefs can be read, and its events opened", try_tracepoints(permissions));
}

struct examination examine_machine(void)
{
    struct examination examination = {0};
    const struct permissions permissions = permissions_read();
    examination.standing = describe_standing(&examination.arena, &permissions);
    examination.can_sample = add(&examination, "own programs", "a command, or a process of this user with -p",
                                 try_event(probe(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false), &permissions));
    if (examination.can_sample)
        examine_sampling(&examination, &permissions);
    add(&examination, "kernel names", "/proc/kallsyms shows its addresses", try_kernel_names(&permissions));
    add(&examination, "process memory", "that of this user's running processes can be read",
        try_other_memory(&permissions));
    return examination;
}

void examination_free(struct examination *examination)
{
    vec_foreach (check, &examination->checks)
        error_free(check->obstacle);
    vec_free(&examination->checks);
    arena_free(&examination->arena);
}
