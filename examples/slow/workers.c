/* Four workers that are no faster than one. See docs/tasks/waiting.md. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

/* Stands for a disk or a server that takes 5 ms. */
static void send_to_disk(void)
{
    usleep(5000);
}

static void write_log(void)
{
    pthread_mutex_lock(&log_lock);
    send_to_disk();
    pthread_mutex_unlock(&log_lock);
}

static void *serve(void *unused)
{
    for (int request = 0; request < 25; request++)
        write_log();
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, serve, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}
