/* Random edits of an input. */
#ifndef YOKE_TESTS_FUZZ_MUTATE_H
#define YOKE_TESTS_FUZZ_MUTATE_H

#include <stddef.h>
#include <stdint.h>

enum { INPUT_ROOM = 1 << 15 };

typedef struct input {
    size_t size;
    uint8_t bytes[INPUT_ROOM];
} input;

/* Makes one edit, which may take bytes from another input. */
void mutate(input *edited, const input *donor);

#endif
