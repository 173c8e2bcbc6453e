#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum {
    LONGEST_WORD = 64
};

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equals(text + length - suffix_length, suffix);
}

int text_compare_items(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

char *text_lowered(char *copy)
{
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void disarm(char *text, size_t size, bool keep_layout)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)text[i];
        if (byte == 0xc2 && i + 1 < size && ((uint8_t)text[i + 1] & 0xe0) == 0x80)
            text[i] = text[i + 1] = '?';
        else if ((byte < ' ' || byte == 0x7f) && !(keep_layout && (byte == '\n' || byte == '\t')))
            text[i] = '?';
    }
}

void text_disarm(char *name)
{
    disarm(name, strlen(name), false);
}

void text_disarm_lines(char *text, size_t size)
{
    disarm(text, size, true);
}

bool text_to_u64(const char *text, uint64_t *value)
{
    if (!isdigit((unsigned char)text[0]))
        return false;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
    return !errno && !*end;
}

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn a into b, whatever their case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            uint64_t best = min_u64(min_u64(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min_u64(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void nearest_consider(struct nearest *nearest, const char *candidate)
{
    size_t word_length = strlen(nearest->word), length = strlen(candidate);
    if (!word_length || word_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    size_t tolerated = word_length < 5 ? 1 : word_length < 10 ? 2 : 3;
    size_t distance = edit_distance(nearest->word, word_length, candidate, length);
    if (word_length >= 3 && text_starts_with(candidate, nearest->word))
        distance = min_u64(distance, tolerated);
    if (distance <= tolerated && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
