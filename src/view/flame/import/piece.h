/* A run of characters inside a text. It has no zero byte at its end, and may hold some. */
#pragma once

#include <string.h>

#include "base/macros.h"

struct piece {
    const char *start, *end;
};

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static inline bool is_digit(char character)
{
    return (unsigned char)(character - '0') < 10;
}

static inline bool is_hex_digit(char character)
{
    return is_digit(character) || (unsigned char)(character - 'a') < 6;
}

static inline size_t piece_size(struct piece piece)
{
    return (size_t)(piece.end - piece.start);
}

static inline struct piece piece_of_text(const char *text)
{
    return (struct piece){text, text + strlen(text)};
}

static inline bool piece_starts_with(struct piece piece, const char *prefix)
{
    return piece_size(piece) >= strlen(prefix) && memcmp(piece.start, prefix, strlen(prefix)) == 0;
}

static inline bool piece_ends_with(struct piece piece, const char *suffix)
{
    return piece_size(piece) >= strlen(suffix) && memcmp(piece.end - strlen(suffix), suffix, strlen(suffix)) == 0;
}

static inline bool piece_equals(struct piece piece, const char *text)
{
    return piece_size(piece) == strlen(text) && piece_starts_with(piece, text);
}

/* The first occurrence, or NULL. */
static inline const char *piece_find(struct piece piece, const char *text)
{
    return memmem(piece.start, piece_size(piece), text, strlen(text));
}

/* Whether it has characters, and only those of the set. */
static inline bool piece_consists_of(struct piece piece, const char *set)
{
    for (const char *at = piece.start; at < piece.end; at++)
        if (!*at || !strchr(set, *at))
            return false;
    return piece.start < piece.end;
}

static inline struct piece piece_trim_end(struct piece piece)
{
    while (piece.start < piece.end && is_blank(piece.end[-1]))
        piece.end--;
    return piece;
}

static inline struct piece piece_trim(struct piece piece)
{
    while (piece.start < piece.end && is_blank(*piece.start))
        piece.start++;
    return piece_trim_end(piece);
}

/* The first run of characters other than blanks. It is empty, and at the end, if there is none. */
static inline struct piece piece_first_word(struct piece piece)
{
    while (piece.start < piece.end && is_blank(*piece.start))
        piece.start++;
    const char *end = piece.start;
    while (end < piece.end && !is_blank(*end))
        end++;
    return (struct piece){piece.start, end};
}

static inline struct piece piece_last_word(struct piece piece)
{
    piece = piece_trim_end(piece);
    const char *start = piece.end;
    while (start > piece.start && !is_blank(start[-1]))
        start--;
    return (struct piece){start, piece.end};
}
