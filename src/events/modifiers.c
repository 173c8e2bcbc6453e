#include "events/modifiers.h"

enum {
    MOST_PRECISE = 3
};

const char *modifiers_check(const char *letters, size_t *fault)
{
    unsigned precision = 0;
    for (*fault = 0; letters[*fault]; ++*fault) {
        char letter = letters[*fault];
        if (letter == 'b' || letter == 'R')
            return letter == 'b' ? "sear lacks the modifier b, which counts through BPF"
                                 : "sear lacks the modifier R, which reads retirement latency";
        if (!strchr(MODIFIER_LETTERS, letter))
            return "expected a modifier, one of " MODIFIER_LETTERS;
        if (letter == 'p' && ++precision > MOST_PRECISE)
            return "the highest precision is ppp";
        if (letter != 'p' && memchr(letters, letter, *fault))
            return "this modifier is given twice";
    }
    return NULL;
}

static bool has(const char *letters, char letter)
{
    return strchr(letters, letter) != NULL;
}

static void apply_privilege(struct event_spec *event, const char *letters)
{
    struct perf_event_attr *attr = &event->attr;
    if (!strpbrk(letters, "ukh"))
        return;
    if (!event->has_privilege)
        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
    event->has_privilege = true;
    attr->exclude_user &= !has(letters, 'u');
    attr->exclude_kernel &= !has(letters, 'k');
    attr->exclude_hv &= !has(letters, 'h');
}

/* As in perf, guests are left out of a bare event, and of one with u or p, but not of one with other letters. */
static void apply_virtualization(struct event_spec *event, const char *letters, bool of_group)
{
    struct perf_event_attr *attr = &event->attr;
    if (strpbrk(letters, "GH")) {
        if (!event->has_host_or_guest)
            attr->exclude_guest = attr->exclude_host = 1;
        event->has_host_or_guest = true;
        attr->exclude_guest &= !has(letters, 'G');
        attr->exclude_host &= !has(letters, 'H');
    } else if (!event->has_host_or_guest) {
        attr->exclude_guest = strpbrk(letters, "up") || (of_group ? attr->exclude_guest : !*letters);
    }
}

void modifiers_apply(struct event_spec *event, const char *letters, bool of_group)
{
    apply_privilege(event, letters);
    apply_virtualization(event, letters, of_group);
    for (const char *letter = letters; *letter; letter++)
        if (*letter == 'p' && event->attr.precise_ip < MOST_PRECISE)
            event->attr.precise_ip++;
    event->attr.exclude_idle |= has(letters, 'I');
    event->most_precise |= has(letters, 'P');
    event->reads_group |= has(letters, 'S');
    event->is_weak_group |= has(letters, 'W');
    event->attr.pinned |= has(letters, 'D');
    event->attr.exclusive |= has(letters, 'e');
}
