/* faulter CHILDREN PAGES PAUSE_US: starts one child after another. Each names itself, and has a thread that causes
 * PAGES page faults in touch_pages. The leader of every second child exits before its thread does. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LARGEST_PAGE = 65536
};

static long pages, pause_us;

__attribute__((noinline)) static void touch_pages(volatile char *memory)
{
    for (long i = 0; i < pages; i++)
        memory[i * LARGEST_PAGE] = 1;
}

static void *work(void *unused)
{
    char *memory = mmap(NULL, pages * LARGEST_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * LARGEST_PAGE, MADV_NOHUGEPAGE);
    usleep(pause_us);
    touch_pages(memory);
    exit(unused != NULL);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    pages = atol(argv[2]);
    pause_us = atol(argv[3]);
    for (long child = 0; child < atol(argv[1]); child++) {
        if (fork() == 0) {
            pthread_t thread;
            prctl(PR_SET_NAME, "child");
            pthread_create(&thread, NULL, work, NULL);
            if (child % 2)
                pthread_exit(NULL);
            pthread_join(thread, NULL);
        }
        wait(NULL);
    }
    return 0;
}
