#include "rank/bundle.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct bundle_piece {
    struct bundle_piece *next;
    max_align_t contents[];
} bundle_piece;

void *bundle_allocate(bundle *b, size_t bytes) {
    bundle_piece *const piece = failure_calloc(1, sizeof *piece + bytes, &b->why);
    if (!piece)
        return NULL;
    *(b->last ? &b->last->next : &b->first) = piece;
    b->last = piece;
    return piece->contents;
}

const char *bundle_print(bundle *b, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *const string = bundle_allocate(b, bytes);
    if (string)
        (void)vsnprintf(string, bytes, format, again);
    va_end(again);
    va_end(arguments);
    return string ? string : "";
}

const char *bundle_print_cpus(bundle *b, hwloc_const_cpuset_t cpus) {
    const size_t bytes = (size_t)hwloc_bitmap_list_snprintf(NULL, 0, cpus) + 1;
    char *const string = bundle_allocate(b, bytes);
    if (string)
        hwloc_bitmap_list_snprintf(string, bytes, cpus);
    return string ? string : "";
}

const char *bundle_print_nodes(bundle *b, hwloc_const_nodeset_t nodes) {
    const size_t bytes = (size_t)hwloc_bitmap_weight(nodes) * sizeof ",2147483647" + 1;
    char *const string = bundle_allocate(b, bytes);
    size_t used = 0;
    for (int node = -1; string && (node = hwloc_bitmap_next(nodes, node)) >= 0;)
        used += (size_t)snprintf(string + used, bytes - used, "%s%d", used > 0 ? "," : "", node);
    return string ? string : "";
}

void *bundle_finish(bundle *b) {
    void *const first = b->first ? b->first->contents : NULL;
    if (b->why.status == YOKE_OK)
        return first;
    bundle_free(first);
    return NULL;
}

void bundle_free(void *first) {
    bundle_piece *piece = first ? (void *)((char *)first - offsetof(bundle_piece, contents)) : NULL;
    while (piece) {
        bundle_piece *const next = piece->next;
        free(piece);
        piece = next;
    }
}
