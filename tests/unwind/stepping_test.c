/* Runs a program one instruction at a time, and compares the unwinder's stack at each with a shadow stack that is
 * kept by watching calls, returns and signals.
 *   STEPPED_PROGRAM   is checked from its first SIGSTOP to its second; by default, `true` is from its entry to its exit
 *   STEPPED_EMULATOR  qemu-aarch64, to check a static arm64 program from its entry to its exit
 *   STEPPED_MAY_TRUNCATE  accepts a marked stack, if it is true as far as it goes */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/file.h"
#include "binary/locate.h"
#include "unwind/process.h"

enum {
    MOST_FRAMES = 128,
    LONGEST_X86_INSTRUCTION = 15,
    EMULATOR_READ_SIZE = 1024
};

struct shadow_frame {
    uint64_t shown;  /* as the unwinder should write it */
    uint64_t pc, sp; /* when the frame runs again */
};

struct stepper {
    enum arch arch;
    pid_t pid;
    struct process process;
    struct unwinder *unwinder;
    uint64_t registers[33], pc, sp;
    uint64_t stack[4096];
    size_t stack_size;
    VEC(struct shadow_frame) shadow;
    size_t steps, wrong, truncated;
};

static struct unwind_result unwind_now(struct stepper *stepper, uint64_t *addresses)
{
    struct sample_fields sample = {
        .user_registers = {PERF_SAMPLE_REGS_ABI_64, unwind_register_mask(stepper->arch), stepper->registers},
        .user_stack = (const uint8_t *)stepper->stack,
        .user_stack_size = stepper->stack_size};
    struct unwind_input input = {stepper->arch, &sample, &stepper->process, process_find_code};
    return unwind(stepper->unwinder, &input, addresses, MOST_FRAMES);
}

static void print_place(const struct stepper *stepper, const char *verdict)
{
    struct code_region region = {0};
    struct symbol symbol = {.name = "?"};
    uint64_t address = stepper->pc;
    if (process_find_code(&stepper->process, address, &region) && region.binary &&
        binary_address_of_offset(region.binary, address - region.start + region.file_offset, &address))
        binary_find_symbol(region.binary, address, &symbol);
    print_error("%s at %#" PRIx64 " in %s\n", verdict, address, symbol.name);
}

static void check_stack(struct stepper *stepper)
{
    if (stepper->shadow.count && vec_last(&stepper->shadow)->pc == stepper->pc &&
        vec_last(&stepper->shadow)->sp == stepper->sp)
        stepper->shadow.count--;
    uint64_t addresses[MOST_FRAMES];
    struct unwind_result result = unwind_now(stepper, addresses);
    size_t callers = stepper->shadow.count;
    bool is_true = result.depth && addresses[0] == stepper->pc &&
                   (result.truncation ? result.depth <= callers + 1 : result.depth == callers + 1);
    for (size_t i = 1; is_true && i < result.depth; i++)
        is_true = addresses[i] == stepper->shadow.items[callers - i].shown;
    if ((!is_true || result.truncation) && stepper->wrong + stepper->truncated < 30)
        print_place(stepper, is_true ? "truncated" : "wrong");
    stepper->steps++;
    stepper->wrong += !is_true;
    stepper->truncated += is_true && result.truncation;
}

static void finish(struct stepper *stepper)
{
    kill(stepper->pid, SIGKILL);
    waitpid(stepper->pid, NULL, 0);
    unwinder_free(stepper->unwinder);
    process_free(&stepper->process);
    vec_free(&stepper->shadow);
    print_message("%zu instructions, %zu wrong, %zu truncated\n", stepper->steps, stepper->wrong, stepper->truncated);
    assert_true(stepper->steps > 100);
    assert_int_equal(stepper->wrong, 0);
    if (!getenv("STEPPED_MAY_TRUNCATE"))
        assert_int_equal(stepper->truncated, 0);
}

#ifdef __x86_64__
static void read_mappings(struct stepper *stepper)
{
    static const struct search_options options;
    unwinder_free(stepper->unwinder);
    process_free(&stepper->process);
    stepper->unwinder = unwinder_new();
    AUTO_FREE char *path = xasprintf("/proc/%d/maps", stepper->pid);
    AUTO_FREE char *text = NULL;
    assert_succeeds(file_read(path, 1 << 20, &text, NULL));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct code_region region = {0};
        int name = 0;
        enum absence why;
        sscanf(line, "%" SCNx64 "-%" SCNx64 " r-xp %" SCNx64 " %*s %*s %n", &region.start, &region.end,
               &region.file_offset, &name);
        if (!name)
            continue;
        struct binary_identity identity = {.path = line + name, .arch = ARCH_HOST, .live_pid = stepper->pid};
        region.binary = binary_locate(&options, &identity, &why);
        vec_push(&stepper->process.regions, region);
    }
}

/* Returns the number of the system call that has just ended, or -1. */
static long long read_traced(struct stepper *stepper)
{
    struct user_regs_struct r;
    assert_int_equal(ptrace(PTRACE_GETREGS, stepper->pid, NULL, &r), 0);
    uint64_t values[] = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                         r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(stepper->registers, values, sizeof values);
    stepper->pc = r.rip;
    stepper->sp = r.rsp;
    struct iovec local = {stepper->stack, sizeof stepper->stack}, remote = {(void *)r.rsp, sizeof stepper->stack};
    ssize_t size = process_vm_readv(stepper->pid, &local, 1, &remote, 1, 0);
    stepper->stack_size = size > 0 ? (size_t)size : 0;
    return (long long)r.orig_rax;
}

/* The signal that stopped it next, or 0 once it has ended. */
static int resume(const struct stepper *stepper, enum __ptrace_request how, long signal)
{
    int status;
    ptrace(how, stepper->pid, NULL, signal);
    return waitpid(stepper->pid, &status, 0) > 0 && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static void start_traced(struct stepper *stepper, const char *program)
{
    stepper->pid = fork();
    if (!stepper->pid) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execlp(program, program, NULL);
        _exit(1);
    }
    int status;
    if (waitpid(stepper->pid, &status, 0) < 0 || !WIFSTOPPED(status)) {
        print_message("ptrace is not allowed here\n");
        skip();
    }
    ptrace(PTRACE_SETOPTIONS, stepper->pid, NULL, PTRACE_O_EXITKILL);
}

/* The frames that were entered unwatched are taken from the unwinder, and must then never change. */
static void adopt_callers(struct stepper *stepper)
{
    uint64_t addresses[MOST_FRAMES];
    struct unwind_result result = unwind_now(stepper, addresses);
    assert_int_equal(result.truncation, TRUNCATION_NONE);
    for (size_t i = result.depth - 1; i > 0; i--)
        vec_push(&stepper->shadow, (struct shadow_frame){.shown = addresses[i]});
}

static void step_traced(const char *program)
{
    struct stepper stepper = {.arch = ARCH_X86_64};
    start_traced(&stepper, program ? program : "true");
    if (program)
        assert_int_equal(resume(&stepper, PTRACE_CONT, 0), SIGSTOP);
    read_mappings(&stepper);
    read_traced(&stepper);
    adopt_callers(&stepper);
    int pending = 0;
    for (int stop; (stop = resume(&stepper, PTRACE_SINGLESTEP, pending)) && stop != SIGSTOP;) {
        uint64_t pc = stepper.pc, sp = stepper.sp;
        if (read_traced(&stepper) == SYS_mmap)
            read_mappings(&stepper);
        uint64_t top = stepper.stack[0];
        if (pending) {
            vec_push(&stepper.shadow, (struct shadow_frame){pc, pc, sp});
            vec_push(&stepper.shadow, (struct shadow_frame){top, top, stepper.sp + sizeof top});
        } else if (stepper.sp == sp - sizeof top && top - pc - 1 < LONGEST_X86_INSTRUCTION && top != stepper.pc) {
            vec_push(&stepper.shadow, (struct shadow_frame){top - 1, top, sp});
        }
        pending = stop == SIGTRAP ? 0 : stop;
        check_stack(&stepper);
    }
    finish(&stepper);
}
#else
static void step_traced(UNUSED const char *program)
{
    print_message("only x86-64 programs are stepped with ptrace\n");
    skip();
}
#endif

/* One exchange of gdb's remote protocol. The reply is valid until the next. */
static const char *ask_emulator(FILE *connection, const char *request, char **buffer, size_t *capacity)
{
    uint8_t sum = 0;
    for (const char *next = request; *next; next++)
        sum += (uint8_t)*next;
    AUTO_FREE char *packet = xasprintf("$%s#%02x", request, sum);
    send(fileno(connection), packet, strlen(packet), MSG_NOSIGNAL);
    if (getdelim(buffer, capacity, '#', connection) <= 0 || !strchr(*buffer, '$'))
        return "";
    send(fileno(connection), "+", 1, MSG_NOSIGNAL);
    return strchr(*buffer, '$') + 1;
}

static size_t from_hex(const char *text, void *out, size_t capacity)
{
    size_t size = min_u64(strspn(text, "0123456789abcdef") / 2, capacity);
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return size;
}

static FILE *start_emulated(struct stepper *stepper, const char *emulator, const char *program)
{
    struct sockaddr_un address = {AF_UNIX, "./emulator.socket"};
    stepper->pid = fork();
    if (!stepper->pid) {
        execlp(emulator, emulator, "-cpu", "max", "-g", address.sun_path, program, NULL);
        _exit(1);
    }
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        assert_int_equal(waitpid(stepper->pid, NULL, WNOHANG), 0);
        usleep(10000);
    }
    unlink(address.sun_path);
    return fdopen(fd, "r");
}

static void step_emulated(const char *emulator, const char *program)
{
    struct stepper stepper = {.arch = ARCH_ARM64, .unwinder = unwinder_new()};
    process_map_static(&stepper.process, program);
    FILE *connection = start_emulated(&stepper, emulator, program);
    AUTO_FREE char *reply = NULL;
    size_t capacity = 0;
    do {
        uint64_t next = stepper.pc + 4, link = stepper.registers[30];
        from_hex(ask_emulator(connection, "g", &reply, &capacity), stepper.registers, sizeof stepper.registers);
        stepper.sp = stepper.registers[31];
        stepper.pc = stepper.registers[32];
        AUTO_FREE char *request = xasprintf("m%" PRIx64 ",%x", stepper.sp, EMULATOR_READ_SIZE);
        stepper.stack_size = from_hex(ask_emulator(connection, request, &reply, &capacity), stepper.stack, SIZE_MAX);
        if (stepper.registers[30] == next && stepper.pc != next && stepper.pc != link)
            vec_push(&stepper.shadow, (struct shadow_frame){next - 1, next, stepper.sp});
        check_stack(&stepper);
    } while (*ask_emulator(connection, "s", &reply, &capacity) == 'T');
    fclose(connection);
    finish(&stepper);
}

TEST(stack_is_whole_and_true_at_every_instruction)
{
    const char *program = getenv("STEPPED_PROGRAM"), *emulator = getenv("STEPPED_EMULATOR");
    if (program && emulator)
        step_emulated(emulator, program);
    else
        step_traced(program);
}

RUN_TESTS(cmocka_unit_test(stack_is_whole_and_true_at_every_instruction))
