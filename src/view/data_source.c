#include "view/data_source.h"

#include <linux/perf_event.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The lowest bit of each part means "not available". Those of the level and of the TLB go on alike. */
enum {
    NOT_AVAILABLE = 1,
    HIT = 2,
    MISS = 4,
    OUTCOME_BITS = 3
};

static uint64_t part(uint64_t bits, unsigned shift, unsigned width)
{
    return bits >> shift & ((UINT64_C(1) << width) - 1);
}

/* The name of each bit that is set. Returns whether there was any. */
static bool write_all(struct output *out, uint64_t bits, const char *const *names, const char *separator)
{
    bool any = false;
    for (; *names; names++, bits >>= 1) {
        if (bits & 1) {
            output_text(out, any ? separator : "");
            output_text(out, *names);
            any = true;
        }
    }
    return any;
}

static void write_operation(struct output *out, uint64_t bits)
{
    uint64_t operations = part(bits, PERF_MEM_OP_SHIFT, 5);
    if (!write_all(out, operations & -operations, NAMES("N/A", "LOAD", "STORE", "PFETCH", "EXEC"), ""))
        output_text(out, "No");
}

static void write_numbered_level(struct output *out, uint64_t bits, uint64_t number)
{
    static const char *const levels[16] = {
        [1] = "L1",       [2] = "L2",  [3] = "L3",   [4] = "L4",         [5] = "L2 MHB",   [6] = "Memory-side Cache",
        [8] = "Uncached", [9] = "CXL", [10] = "I/O", [11] = "Any cache", [12] = "LFB/MAB", [13] = "RAM",
        [14] = "PMEM",
    };
    static const char *const hops[8] = {
        [1] = "core, same node ", [2] = "node, same socket ", [3] = "socket, same board ", [4] = "board "};

    if (part(bits, PERF_MEM_REMOTE_SHIFT, 1))
        output_text(out, "Remote ");
    const char *distance = hops[part(bits, PERF_MEM_HOPS_SHIFT, 3)];
    output_text(out, distance ? distance : "");
    if (levels[number])
        output_text(out, levels[number]);
    else
        output_printf(out, "Unknown level %u", (unsigned)number);
}

void data_source_write_level(struct output *out, uint64_t bits)
{
    uint64_t level = part(bits, PERF_MEM_LVL_SHIFT, 14), number = part(bits, PERF_MEM_LVLNUM_SHIFT, 4);
    if (number && number != PERF_MEM_LVLNUM_NA) {
        write_numbered_level(out, bits, number);
    } else if (!write_all(out, level >> OUTCOME_BITS,
                          NAMES("L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)", "Remote RAM (2 hops)",
                                "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached"),
                          " or ")) {
        output_text(out, "N/A");
        return;
    }
    output_text(out, level & HIT ? " hit" : level & MISS ? " miss" : " ");
}

void data_source_write_snoop(struct output *out, uint64_t bits)
{
    uint64_t snoop = part(bits, PERF_MEM_SNOOP_SHIFT, 5) | part(bits, PERF_MEM_SNOOPX_SHIFT, 2) << 5;
    if (!write_all(out, snoop, NAMES("N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"), " or "))
        output_text(out, "N/A");
}

void data_source_write_tlb(struct output *out, uint64_t bits)
{
    uint64_t tlb = part(bits, PERF_MEM_TLB_SHIFT, 7);
    uint64_t places = tlb & ~(uint64_t)(HIT | MISS);
    if (!write_all(out, places, NAMES("N/A", "", "", "L1", "L2", "Walker", "Fault"), " or "))
        output_text(out, "N/A");
    output_text(out, tlb & HIT ? " hit" : "");
    output_text(out, tlb & MISS ? " miss" : "");
}

void data_source_write_lock(struct output *out, uint64_t bits)
{
    uint64_t lock = part(bits, PERF_MEM_LOCK_SHIFT, 2);
    output_text(out, lock & NOT_AVAILABLE ? "N/A" : lock ? "Yes" : "No");
}

void data_source_write_block(struct output *out, uint64_t bits)
{
    uint64_t block = part(bits, PERF_MEM_BLK_SHIFT, 3);
    if (block & NOT_AVAILABLE || !write_all(out, block >> 1, NAMES(" Data", " Addr"), ""))
        output_text(out, " N/A");
}

void data_source_write(struct output *out, uint64_t bits)
{
    output_text(out, "|OP ");
    write_operation(out, bits);
    output_text(out, "|LVL ");
    data_source_write_level(out, bits);
    output_text(out, "|SNP ");
    data_source_write_snoop(out, bits);
    output_text(out, "|TLB ");
    data_source_write_tlb(out, bits);
    output_text(out, "|LCK ");
    data_source_write_lock(out, bits);
    output_text(out, "|BLK ");
    data_source_write_block(out, bits);
}
