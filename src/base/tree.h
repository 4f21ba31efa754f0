/* The ordered search that the C library's trees (tsearch) lack. */
#ifndef YOKE_BASE_TREE_H
#define YOKE_BASE_TREE_H

/* The first item that does not come before a key, or NULL. `compare` takes the key and then an item. */
void *tree_lower_bound(const void *key, void *const *root, int (*compare)(const void *, const void *));

#endif
