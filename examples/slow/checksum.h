#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t checksum(const void *bytes, size_t size);
