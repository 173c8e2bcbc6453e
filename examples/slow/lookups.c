/* Answers 200 requests, of which a few are slow. See docs/tasks/probes.md. */
#include <unistd.h>

static void fetch_from_afar(void)
{
    usleep(20000);
}

static void look_up(int key)
{
    if (key % 50 == 7)
        fetch_from_afar();
}

int main(void)
{
    for (int key = 0; key < 200; key++)
        look_up(key);
}
