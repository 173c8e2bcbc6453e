/* Draws a line on each of ten large pictures. With any argument, they share one buffer. See docs/tasks/counters.md. */
#include <stdlib.h>

enum {
    ROW_SIZE = 16384,
    ROWS = 4096
};

static void draw_line(volatile char *picture)
{
    for (int row = 0; row < ROWS; row++)
        picture[row * ROW_SIZE] = 1;
}

int main(int argc, __attribute__((unused)) char **argv)
{
    char *picture = NULL;
    for (int frame = 0; frame < 10; frame++) {
        if (!picture || argc == 1) {
            free(picture);
            picture = malloc(ROWS * ROW_SIZE);
        }
        if (!picture)
            return 1;
        draw_line(picture);
    }
    free(picture);
}
