#include "capture/refusal.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/file.h"

static bool is_in_first_user_namespace(void)
{
    AUTO_FREE char *identity_map = file_read_line("/proc/self/uid_map");
    return !identity_map || strstr(identity_map, " 4294967295");
}

bool permissions_include(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 && (sets[capability / 32].effective >> (capability % 32) & 1) &&
           is_in_first_user_namespace();
}

struct permissions permissions_read(void)
{
    int level = (int)file_read_number("/proc/sys/kernel/perf_event_paranoid", LEVEL_FOR_USER_SPACE);
    return (struct permissions){
        .paranoid_level = level,
        .is_privileged = permissions_include(CAP_PERFMON) || permissions_include(CAP_SYS_ADMIN),
        .is_administrator = permissions_include(CAP_SYS_ADMIN),
        .has_seccomp_filter = prctl(PR_GET_SECCOMP) > 0,
        .may_lock_any_memory = level <= LEVEL_FOR_ANYTHING || permissions_include(CAP_IPC_LOCK),
    };
}

bool refusal_means_absent(int number)
{
    return number == ENOENT || number == ENODEV || number == ENXIO || number == EOPNOTSUPP;
}

bool watches_kernel_address(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_BREAKPOINT && attr->bp_addr > INT64_MAX;
}

struct error *refusal_blame_breakpoint(const struct perf_event_attr *attr)
{
    unsigned long long length = attr->bp_len;
    if (watches_kernel_address(attr) && attr->exclude_kernel)
        return error_hint(error_new("the address is the kernel's, but the event is for user space only"),
                          "Leave out the 'u' or --all-user.");
    if (length > HW_BREAKPOINT_LEN_8 || (length & (length - 1)))
        return error_hint(error_new("the processor cannot watch a length of %llu bytes", length),
                          "Use a length of 1, 2, 4 or 8.");
    if (attr->bp_type != HW_BREAKPOINT_X && (attr->bp_addr & (length - 1)))
        return error_hint(error_new("the address is not aligned to the length, %llu", length),
                          "Use a length that divides the address.");
    return error_hint(error_new("the processor has no such breakpoint"),
                      "On x86, watch :w or :rw rather than :r, and give :x alone and with no length.");
}

static struct error *explain_paranoia(int level, int wanted_level, const char *forbidden)
{
    return error_hint(
        error_new("kernel.perf_event_paranoid is %d, which forbids an ordinary user %s", level, forbidden),
        "Run `sudo sysctl kernel.perf_event_paranoid=%d`, or run sear as root.", wanted_level);
}

/* NULL if the level allows the event. */
static struct error *blame_paranoid_level(const struct refusal *refusal, int level)
{
    const struct perf_event_attr *attr = refusal->attr;
    if (attr->type == PERF_TYPE_TRACEPOINT && level > LEVEL_FOR_ANYTHING && refusal->number == EPERM)
        return explain_paranoia(level, LEVEL_FOR_ANYTHING, "to read tracepoints");
    if ((refusal->scope.tid == ANY_TASK || refusal->scope.is_cgroup) && level > LEVEL_FOR_WHOLE_CPUS)
        return explain_paranoia(level, LEVEL_FOR_WHOLE_CPUS, "to observe whole CPUs");
    if (!attr->exclude_kernel && level > LEVEL_FOR_KERNEL)
        return explain_paranoia(level, LEVEL_FOR_KERNEL, "to observe the kernel");
    if (level > LEVEL_FOR_USER_SPACE)
        return explain_paranoia(level, LEVEL_FOR_USER_SPACE, "all profiling");
    return NULL;
}

struct error *refusal_foresee(const struct refusal *refusal, const struct permissions *permissions)
{
    return permissions->is_privileged ? NULL : blame_paranoid_level(refusal, permissions->paranoid_level);
}

static struct error *explain_denial(const struct refusal *refusal, const struct permissions *permissions)
{
    if (watches_kernel_address(refusal->attr) && !permissions->is_administrator)
        return error_hint(error_new("permission denied: a breakpoint on a kernel address takes CAP_SYS_ADMIN"),
                          "Run sear as root; in a container, add that capability.");
    /* The kernel's own checks answer EACCES, nearly always. */
    if (refusal->number != EACCES && permissions->has_seccomp_filter)
        return error_hint(error_new("a seccomp filter blocks perf_event_open"),
                          "In a container, add the capability: `docker run --cap-add PERFMON`.");
    TRY(refusal_foresee(refusal, permissions));
    if (!permissions->is_privileged && refusal->scope.tid > 0 && !refusal->scope.is_cgroup)
        return error_hint(error_new("task %d is another user's, or may not be traced", refusal->scope.tid),
                          "Run sear as the task's owner, or as root.");
    const char *subject = watches_kernel_address(refusal->attr) ? "a breakpoint on a kernel address" : "it";
    return error_hint(error_system(refusal->number, "the system's security policy forbids %s", subject),
                      "Look for a denial by SELinux, AppArmor or kernel lockdown in the system log.");
}

static bool is_hardware_event(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE || attr->type == PERF_TYPE_RAW;
}

static struct error *explain_absence(const struct refusal *refusal)
{
    if (refusal->scope.is_cgroup && refusal->number == ENOENT && refusal->attr->type == PERF_TYPE_SOFTWARE)
        return error_hint(error_new("the perf_event controller is not active in its cgroup"),
                          "Turn on any controller for the parent's children: `echo +pids >cgroup.subtree_control`.");
    if (!is_hardware_event(refusal->attr))
        return error_system(refusal->number, "this kernel cannot sample it");
    if (refusal->attr->precise_ip && refusal->number == EOPNOTSUPP)
        return error_hint(error_new("the processor cannot sample it that precisely"), "Leave out a 'p'.");
    return error_hint(error_new("this machine exposes no hardware counter for it"),
                      "Use -e cpu-clock; in a virtual machine, turn on the hypervisor's PMU.");
}

struct error *refusal_cause(const struct refusal *refusal, const struct permissions *permissions)
{
    int number = refusal->number;
    if (number == EACCES || number == EPERM || (number == ENOSYS && permissions->has_seccomp_filter))
        return explain_denial(refusal, permissions);
    if (refusal_means_absent(number))
        return explain_absence(refusal);
    switch (number) {
    case E2BIG:
        return error_hint(error_new("it sets a field that this kernel does not know, such as config3"),
                          "Leave out that term, or use a newer kernel.");
    case EINTR:
        return error_hint(error_new("ftrace is using that uprobe"), "Disable the event in tracefs first.");
    case ENOSYS:
        if (refusal->attr->sample_type & PERF_SAMPLE_STACK_USER)
            return error_hint(error_new("this kernel cannot copy stacks on this processor"),
                              "Use --call-graph lbr, or leave out -g.");
        return error_hint(error_new("this kernel has no perf_event_open"), "Use one built with CONFIG_PERF_EVENTS.");
    case EMFILE:
        return error_hint(error_new("too many open files: each event takes one for every thread on every CPU"),
                          "Raise the hard limit (`ulimit -Hn`), or choose fewer threads with -t.");
    case ENFILE:
        return error_hint(error_new("the system has too many open files"), "Raise fs.file-max.");
    case EOVERFLOW:
        return error_hint(error_new("the stack depth is above kernel.perf_event_max_stack"),
                          "Ask for fewer frames, or raise that sysctl.");
    case EBUSY:
    case ENOSPC:
        return error_hint(error_new("the hardware that it needs is in use"),
                          "Ask for fewer events, or end the other profiler or debugger.");
    default:
        return error_system(number, "the kernel refused it");
    }
}

struct error *refusal_explain(const struct refusal *refusal, const struct permissions *permissions)
{
    return error_wrap(refusal_cause(refusal, permissions), "cannot sample '%s'", refusal->event_name);
}
