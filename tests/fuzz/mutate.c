#include "mutate.h"

#include "support/support.h"

#include <ctype.h>

typedef struct span {
    size_t start, size;
} span;

/* Mostly short. */
static span any_span(const input *in) {
    const size_t start = random_below(in->size + 1);
    return (span){start, size_min(random_below((size_t)2 << random_below(9)), in->size - start)};
}

static span any_gap(const input *in) {
    return (span){random_below(in->size + 1), 0};
}

/* The digits at or after a random place. */
static span any_number(const input *in) {
    span s = any_gap(in);
    while (s.start < in->size && !isdigit(in->bytes[s.start]))
        s.start++;
    while (s.start + s.size < in->size && isdigit(in->bytes[s.start + s.size]))
        s.size++;
    return s;
}

/* An edit that would not fit is left out. The bytes may be those just before the span. */
static void replace(input *in, span old, const void *bytes, size_t size) {
    const size_t tail = in->size - old.start - old.size;
    if (old.start + size + tail > INPUT_ROOM)
        return;
    memmove(in->bytes + old.start + size, in->bytes + old.start + old.size, tail);
    memcpy(in->bytes + old.start, bytes, size);
    in->size = old.start + size + tail;
}

static void repeat(input *in, span s) {
    for (size_t times = (size_t)1 << random_below(11); times > 0; times--)
        replace(in, (span){s.start + s.size, 0}, in->bytes + s.start, s.size);
}

/* On either side of a limit. */
static void change_number(input *in) {
    static const unsigned powers[] = {0, 0, 1, 2, 3, 7, 8, 10, 12, 13, 16, 31, 32, 63, 64};
    const unsigned power = powers[random_below(COUNT_OF(powers))];
    char digits[32];
    const int size =
        snprintf(digits, sizeof digits, "%zu%s", (power < 64 ? (size_t)1 << power : 0) + random_below(4) - 2,
                 random_below(16) == 0 ? "0" : "");
    replace(in, any_number(in), digits, (size_t)size);
}

void mutate(input *edited, const input *donor) {
    static const char marks[] = " \t\n\r,.:;=-+/\\\"'%()<>[]{}|0exkM";
    const uint8_t byte = (uint8_t)(random_below(3) ? (size_t)marks[random_below(sizeof marks)] : random_below(256));
    const span here = any_span(edited), there = any_span(donor);
    switch (random_below(8)) {
    case 0:
        replace(edited, here, "", 0);
        break;
    case 1:
        replace(edited, any_gap(edited), &byte, 1);
        break;
    case 2:
        replace(edited, (span){here.start, size_min(here.size, 1)}, &byte, 1);
        break;
    case 3:
        replace(edited, random_below(2) ? here : any_gap(edited), donor->bytes + there.start, there.size);
        break;
    case 4:
        repeat(edited, here);
        break;
    case 5:
        edited->size = here.start;
        break;
    default:
        change_number(edited);
    }
}
