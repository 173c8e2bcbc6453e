/* What only this folder needs of a binary: the ELF images behind it. */
#pragma once

#include "binary/debug_file.h"

/* Takes over the file, and copies the home. The options must outlive the binary. */
struct binary *binary_from_image(struct elf_file *file, struct binary_home home, const struct search_options *options);

const struct elf_file *binary_image(const struct binary *binary);
