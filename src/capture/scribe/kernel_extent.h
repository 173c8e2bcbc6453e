/* Where the running kernel's code lies. */
#pragma once

#include "binary/kernel.h"

/* As kernel_describe_running, but where it can without the whole list of symbols, which takes 50 ms to print. */
struct running_kernel kernel_find_extent(void);
