/* What an x86 processor says that it is. */
#pragma once

#if defined(__x86_64__)
#include <cpuid.h>
#include <string.h>

struct x86_identity {
    char vendor[sizeof "GenuineIntel"];
    unsigned family, model, stepping;
};

static inline struct x86_identity x86_identify(void)
{
    unsigned vendor[3];
    unsigned signature;
    unsigned unused;
    __cpuid(0, unused, vendor[0], vendor[2], vendor[1]);
    __cpuid(1, signature, unused, unused, unused);

    unsigned family = signature >> 8 & 0xf;
    struct x86_identity identity = {
        .family = family + (family == 0xf ? signature >> 20 & 0xff : 0),
        .model = (signature >> 4 & 0xf) | (family >= 6 ? signature >> 12 & 0xf0 : 0),
        .stepping = signature & 0xf,
    };
    memcpy(identity.vendor, vendor, sizeof vendor);
    return identity;
}
#endif
