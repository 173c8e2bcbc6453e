/* Every field of `script`, in the order in which they are printed. A new one takes a line here, and its printer.
 *
 *     NAMED(constant, name in -F, printer or NULL, PERF_SAMPLE_* bits of which it needs one, flag of `record` for that)
 *     STAND_IN(constant, printer)
 */
#pragma once

/* clang-format off */
#define SCRIPT_FIELDS(NAMED, STAND_IN) \
    NAMED(MACHINE_PID, "machine_pid", print_machine) \
    NAMED(VCPU, "vcpu", print_virtual_cpu) \
    NAMED(COMM, "comm", print_comm) \
    NAMED(PID, "pid", print_pid, PERF_SAMPLE_TID) \
    NAMED(TID, "tid", print_tid, PERF_SAMPLE_TID) \
    NAMED(CPU, "cpu", print_cpu, PERF_SAMPLE_CPU, "--sample-cpu") \
    NAMED(MISC, "misc", print_misc) \
    NAMED(TOD, "tod", print_time_of_day, PERF_SAMPLE_TIME, "-T") \
    NAMED(TIME, "time", print_time, PERF_SAMPLE_TIME, "-T") \
    NAMED(PERIOD, "period", print_period) /* this and the later ones are for samples only */ \
    NAMED(EVENT, "event", print_event) \
    NAMED(FLAGS, "flags", print_flags) \
    NAMED(CALLINDENT, "callindent", print_call_indent) \
    NAMED(TRACE, "trace", print_trace) \
    NAMED(SYNTH, "synth", print_synthesized) \
    NAMED(ADDR, "addr", print_data_address, PERF_SAMPLE_ADDR, "-d") \
    NAMED(DATA_SRC, "data_src", print_data_source, PERF_SAMPLE_DATA_SRC, "-d") \
    NAMED(WEIGHT, "weight", print_weight, PERF_SAMPLE_WEIGHT_TYPE, "-W") \
    NAMED(INS_LAT, "ins_lat", print_instruction_latency, PERF_SAMPLE_WEIGHT_STRUCT, "-W") \
    NAMED(RETIRE_LAT, "retire_lat", print_retire_latency, PERF_SAMPLE_WEIGHT_STRUCT, "-W") \
    NAMED(CGROUP, "cgroup", print_cgroup, PERF_SAMPLE_CGROUP, "--all-cgroups") \
    NAMED(IP, "ip", print_location, PERF_SAMPLE_IP) \
    NAMED(SYM, "sym", NULL) \
    NAMED(SYMOFF, "symoff", NULL) \
    NAMED(DSO, "dso", NULL) \
    NAMED(DSOFF, "dsoff", NULL) \
    NAMED(SRCLINE, "srcline", NULL) \
    STAND_IN(BRANCH_TARGET, print_branch_target) /* what addr becomes where each sample is a branch */ \
    STAND_IN(BRANCH_IPC, print_ipc) /* and ipc */ \
    STAND_IN(BRANCH_SRCLINE, print_branch_source_line) /* and srcline */ \
    NAMED(IREGS, "iregs", print_interrupt_registers, PERF_SAMPLE_REGS_INTR, "-I") \
    NAMED(UREGS, "uregs", print_user_registers, PERF_SAMPLE_REGS_USER, "--user-regs") \
    NAMED(BRSTACK, "brstack", print_branches) /* of these three, only the first that is chosen is printed */ \
    NAMED(BRSTACKSYM, "brstacksym", print_branches) \
    NAMED(BRSTACKOFF, "brstackoff", print_branches) \
    NAMED(BPF_OUTPUT, "bpf-output", print_bpf_output) \
    NAMED(INSNLEN, "insnlen", print_instruction_size) \
    NAMED(INSN, "insn", print_instruction) \
    NAMED(PHYS_ADDR, "phys_addr", print_physical_address, PERF_SAMPLE_PHYS_ADDR, "--phys-data") \
    NAMED(DATA_PAGE_SIZE, "data_page_size", print_data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size") \
    NAMED(CODE_PAGE_SIZE, "code_page_size", print_code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size") \
    NAMED(IPC, "ipc", print_ipc) \
    NAMED(SRCCODE, "srccode", NULL) /* on a line of its own */
/* clang-format on */
