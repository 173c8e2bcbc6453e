/* Targets that run a whole command in this process. The input's hash picks one of a list. */
#include <fcntl.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/vec.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "fuzz/fuzz.h"

#define PIPE_SIZE (1 << 20)
#define ROOTED " --symfs " FUZZ_ROOT

static const char *const recording_commands[] = {
    "report --stdio" ROOTED,
    "report --stdio --header -I --no-children -n -g callee,srcline --inline -s pid,cpu,socket,srcline,time" ROOTED,
    "report --stdio --hierarchy -s comm,dso,sym,cgroup,parent,trace" ROOTED,
    "report --stdio --mem-mode" ROOTED,
    "report --stdio --group --no-branch-stack -g none" ROOTED,
    "report --stdio -g none --no-children -s sym" ROOTED,
    "report --stdio -v -g fractal,5 -s comm,symoff,srcfile,symbol_size,cgroup_id,weight,ins_lat,transaction" ROOTED,
    "report --stdio --mem-mode -s dcacheline,phys_daddr,data_page_size,code_page_size,snoop,blocked" ROOTED,
    "report --stdio -s srcline_from,addr_to,mispredict,cycles,ipc_lbr" ROOTED,
    "report --stats" ROOTED,
    "report -D" ROOTED,
    "script" ROOTED,
    "script --header --show-mmap-events --show-task-events --show-switch-events --show-lost-events --show-bpf-events "
    "--show-namespace-events --show-cgroup-events --show-text-poke-events --inline -F +misc,+srcline" ROOTED,
    "script -F +addr,+data_src,+weight,+iregs,+uregs,+brstack,+brstacksym,+phys_addr,+data_page_size" ROOTED,
    "script -F +pid,+cgroup,+flags,+bpf-output,+dsoff --deltatime" ROOTED,
    "flame -o -" ROOTED,
    "export --to firefox -o -" ROOTED,
    "export --to pprof -o -" ROOTED,
};

/* Those that read a recording for another end than a profile. */
static const char *const tool_commands[] = {
    "doctor" ROOTED,
    "evlist -v",
    "buildid-list",
    "inject" ROOTED,
    "inject --unwind" ROOTED,
    "inject --mmap2-buildid-all" ROOTED,
    "inject --itrace" ROOTED,
    "diff" ROOTED " seeds/file/0",
    "flame -o - --diff seeds/file/0" ROOTED,
};

static const char *const trace_commands[] = {
    "report --stdio" ROOTED,
    "report --stdio --itrace=i20igl" ROOTED,
    "report -D" ROOTED,
    "script" ROOTED,
    "script --itrace=bexwpM -F +flags,+ipc,+insn,+insnlen" ROOTED,
    "script --call-ret-trace" ROOTED,
};

static const char *const stack_commands[] = {
    "flame -o -", "flame --folded", "export --to pprof -o -", "export --to speedscope -o -", "export --to firefox -o -",
};

#define PICK(commands, bytes, size) (commands)[hash_bytes(bytes, size) % ARRAY_SIZE(commands)]

static void run_command(const char *line, const char *input)
{
    struct config no_config = {0};
    AUTO_FREE char *text = xasprintf("%s %s%s", line, text_starts_with(line, "diff") ? "" : "-i ", input);
    VEC(char *) words = {0};
    for (char *rest = text; rest;)
        vec_push(&words, strsep(&rest, " "));
    vec_push(&words, NULL);
    const struct command *command = NULL;
    if (!fuzz_failed(command_find(words.items[0], &command)))
        fuzz_failed(command->run(
            &(struct invocation){.argc = (int)words.count - 1, .argv = words.items, .config = &no_config}));
    vec_free(&words);
}

void fuzz_recording_file(const uint8_t *bytes, size_t size)
{
    run_command(PICK(recording_commands, bytes, size), fuzz_file(bytes, size));
}

void fuzz_recording_pipe(const uint8_t *bytes, size_t size)
{
    int ends[2];
    fuzz_require(pipe2(ends, O_NONBLOCK) == 0, "a pipe can be made");
    fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE);
    file_write_all(ends[1], bytes, size); /* What does not fit is left out. */
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    run_command(PICK(recording_commands, bytes, size), "-");
}

void fuzz_tools(const uint8_t *bytes, size_t size)
{
    run_command(PICK(tool_commands, bytes, size), fuzz_file(bytes, size));
}

void fuzz_trace(const uint8_t *bytes, size_t size)
{
    run_command(PICK(trace_commands, bytes, size), fuzz_file(bytes, size));
}

void fuzz_stacks(const uint8_t *bytes, size_t size)
{
    run_command(PICK(stack_commands, bytes, size), fuzz_file(bytes, size));
}
