/* Loads and runs BPF programs. For a throw-away machine only.
 *     bpf_runner each OBJECT...     loads, runs and unloads one after the other
 *     bpf_runner pin OBJECT PATH    leaves it loaded
 *     bpf_runner run PATH           waits for that program to be pinned, and runs it */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct bpf_object *load(const char *path)
{
    struct bpf_object *object = bpf_object__open(path);
    if (!object || bpf_object__load(object))
        exit(1);
    return object;
}

static int program_of(struct bpf_object *object)
{
    return bpf_program__fd(bpf_object__next_program(object, NULL));
}

static void run(int program)
{
    char packet[64] = {0};
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) {
        LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = packet, .data_size_in = sizeof packet, .repeat = 200);
        if (bpf_prog_test_run_opts(program, &options))
            exit(1);
    }
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "pin") == 0)
        return bpf_obj_pin(program_of(load(argv[2])), argv[3]) != 0;
    if (strcmp(argv[1], "run") == 0) {
        while (access(argv[2], F_OK) != 0)
            usleep(10000);
        run(bpf_obj_get(argv[2]));
        return 0;
    }
    for (int i = 2; i < argc; i++) {
        struct bpf_object *object = load(argv[i]);
        run(program_of(object));
        bpf_object__close(object);
        usleep(300000); /* The kernel frees the code a little later. */
    }
}
