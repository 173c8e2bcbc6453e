/* Checksums many short messages, through a shared library. See docs/tasks/shared-library.md. */
#include <stdio.h>

#include "checksum.h"

int main(void)
{
    uint32_t all = 0;
    for (int message = 0; message < 100000; message++)
        all += checksum(&message, sizeof message);
    printf("%08x\n", all);
}
