#include "events/probe/filter.h"

#include <fnmatch.h>
#include <string.h>

enum {
    DEEPEST = 64
};

struct evaluation {
    const char *at, *name;
    bool failed;
};

static bool take(struct evaluation *state, char sign)
{
    state->at += strspn(state->at, " \t");
    if (*state->at != sign)
        return false;
    state->at += sign != 0;
    return true;
}

static bool match_glob(struct evaluation *state)
{
    const char *start = state->at;
    while (*state->at && !strchr(" \t&|!()", *state->at)) {
        const char *class_end = *state->at == '[' ? strchr(state->at, ']') : NULL;
        state->at = class_end ? class_end + 1 : state->at + (*state->at == '\\' && state->at[1] ? 2 : 1);
    }
    state->failed |= state->at == start;
    AUTO_FREE char *glob = xstrndup(start, (size_t)(state->at - start));
    return fnmatch(glob, state->name, 0) == 0;
}

static bool match_any(struct evaluation *state, unsigned depth);

static bool match_term(struct evaluation *state, unsigned depth)
{
    bool is_negated = false;
    while (take(state, '!'))
        is_negated = !is_negated;
    if (depth == DEEPEST || !take(state, '('))
        return match_glob(state) != is_negated;
    bool matches = match_any(state, depth + 1);
    state->failed |= !take(state, ')');
    return matches != is_negated;
}

static bool match_any(struct evaluation *state, unsigned depth)
{
    bool any = false;
    do {
        bool all = match_term(state, depth);
        while (take(state, '&'))
            all &= match_term(state, depth);
        any |= all;
    } while (take(state, '|'));
    return any;
}

struct error *probe_filter_check(const char *filter)
{
    struct evaluation state = {filter, ""};
    match_any(&state, 0);
    if (!state.failed && take(&state, 0))
        return NULL;
    return error_hint(error_new("bad filter '%s'", filter), "A filter is globs joined by !, &, | and brackets.");
}

bool probe_filter_matches(const char *filter, const char *name)
{
    return match_any(&(struct evaluation){filter, name}, 0);
}
