/* The raw data of the events that are made of Intel PT's packets. Each starts with a word of 32 bits. */
#include <inttypes.h>

#include "trace/events.h"
#include "view/script/line.h"

enum {
    SYNTH_WIDTH = 34
};

/* A payload that reads as text is printed as that too. */
static void write_ptwrite(struct output *out, uint32_t flags, uint64_t payload)
{
    char text[sizeof payload + 1] = {0};
    bool is_text = true;
    uint64_t rest = payload;
    for (size_t i = 0; rest; i++, rest >>= 8) {
        text[i] = (char)rest;
        is_text &= text[i] >= ' ' && text[i] <= '~';
    }
    output_printf(out, " IP: %u payload: %#" PRIx64 " %s ", flags & 1, payload, is_text ? text : "");
}

static void write_bus_ratio(struct output *out, uint32_t ratios, uint32_t kilohertz)
{
    uint32_t ratio = ratios & 0xff, nominal = ratios >> 16 & 0xff;
    output_printf(out, " cbr: %2u freq: %4u MHz ", ratio, (kilohertz + 500) / 1000);
    if (nominal)
        output_printf(out, "(%3u%%) ", (5 + 1000 * ratio / nominal) / 10);
}

static void write_payload(struct output *out, uint64_t config, uint32_t first, uint64_t payload)
{
    uint32_t low = (uint32_t)payload;
    switch (config) {
    case SYNTHESIZED_PTWRITE:
        write_ptwrite(out, first, payload);
        break;
    case SYNTHESIZED_MWAIT:
        output_printf(out, " hints: %#x extensions: %#" PRIx64 " ", low & 0xff, payload >> 32 & 3);
        break;
    case SYNTHESIZED_PWRE:
        output_printf(out, " hw: %u cstate: %u sub-cstate: %u ", low >> 7 & 1, low >> 12 & 15, low >> 8 & 15);
        break;
    case SYNTHESIZED_EXSTOP:
        output_printf(out, " IP: %u ", first & 1);
        break;
    case SYNTHESIZED_PWRX:
        output_printf(out, " deepest cstate: %u last cstate: %u wake reason: %#x ", low & 15, low >> 4 & 15,
                      low >> 8 & 15);
        break;
    case SYNTHESIZED_CBR:
        write_bus_ratio(out, first, low);
        break;
    case SYNTHESIZED_PSB:
        output_printf(out, " psb offs: %#" PRIx64, payload);
        break;
    default:
        break;
    }
}

void print_synthesized(const struct line *line)
{
    struct cursor in = cursor_over(line->fields->raw, line->fields->raw_size);
    uint32_t first = cursor_u32(&in);
    size_t start = line->out->size;
    write_payload(line->out, line->sample->event->attr.config, first, cursor_u64(&in));
    if (line->out->size != start)
        output_repeat(line->out, ' ', SYNTH_WIDTH - (long)(line->out->size - start));
}
