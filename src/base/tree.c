#include "base/tree.h"

#include <search.h>
#include <stddef.h>
#include <stdint.h>

typedef struct search {
    const void *key;
    int (*compare)(const void *, const void *);
    const void **found;
} search;

/* Nothing ever matches, so tfind goes down to a leaf. The answer is the last item at which it turned left. */
static int descend(const void *searching, const void *item) {
    const search *const s = searching;
    if (s->compare(s->key, item) > 0)
        return 1;
    *s->found = item;
    return -1;
}

void *tree_lower_bound(const void *key, void *const *root, int (*compare)(const void *, const void *)) {
    const void *found = NULL;
    (void)tfind(&(search){key, compare, &found}, root, descend);
    return (void *)(uintptr_t)found;
}
