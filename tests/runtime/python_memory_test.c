/* Reads the test's own memory. */
#include "runtime/python_memory.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unit.h"

#define COUNT 600
#define UNMAPPED 550

static void assert_reads_up_to_the_hole(void)
{
    uint64_t source[COUNT], copy[COUNT] = {0};
    struct python_span spans[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        source[i] = i + 1;
        spans[i] = (struct python_span){i == UNMAPPED ? 8 : (uintptr_t)&source[i], &copy[i], sizeof copy[i]};
    }
    CLEANUP(python_memory_close) struct python_memory memory = python_memory_open(getpid());
    assert_int_equal(memory.read(memory.context, spans, COUNT), UNMAPPED);
    assert_int_equal(errno, EFAULT);
    assert_memory_equal(copy, source, UNMAPPED * sizeof *copy);
}

TEST(many_spans_are_read_up_to_the_first_hole)
{
    assert_reads_up_to_the_hole();
}

TEST(proc_serves_where_a_sandbox_forbids_the_system_call)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ARRAY_SIZE(rules), rules})) {
        print_message("this kernel has no seccomp filters\n");
        skip();
    }
    assert_reads_up_to_the_hole();
}

RUN_TESTS(cmocka_unit_test(many_spans_are_read_up_to_the_first_hole),
          cmocka_unit_test(proc_serves_where_a_sandbox_forbids_the_system_call))
