/* Stands in for libFuzzer: `fuzz_targets --target=NAME FILE...` runs the target once on each file. */
#include <stdio.h>

#include "base/file.h"
#include "fuzz/fuzz.h"

#define SIZE_LIMIT (64 << 20)

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 2; i < argc; i++) {
        AUTO_FREE char *content = NULL;
        size_t size = 0;
        fprintf(stderr, "Running: %s\n", argv[i]);
        fuzz_require(!fuzz_failed(file_read(argv[i], SIZE_LIMIT, &content, &size)), "the file can be read");
        LLVMFuzzerTestOneInput((const uint8_t *)content, size);
    }
    return 0;
}
