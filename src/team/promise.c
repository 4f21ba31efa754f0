#include "team/promise.h"

#include "base/process.h"

#include <stdlib.h>
#include <string.h>

/* The books that are not empty. The process lock guards this list, and is held while any of them changes. */
static LIST_HEAD(, promise_book) books;
static atomic_size_t book_count; /* for looking without the lock */

/* Promises are apart, so their ends are in order too. */
static size_t first_ending_after(const promise_book *book, uintptr_t address) {
    size_t low = 0;
    for (size_t high = book->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (book->promises[middle]->range.start + book->promises[middle]->range.width > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static promise *first_overlap(const promise_book *book, region range) {
    const uintptr_t end = range.start + region_span(range);
    for (size_t i = first_ending_after(book, range.start); i < book->count && book->promises[i]->range.start < end; i++)
        if (region_overlaps(book->promises[i]->range, range))
            return book->promises[i];
    return NULL;
}

static bool insert(promise_book *book, promise *p) {
    if (book->count == book->room) {
        promise **const grown = realloc(book->promises, (2 * book->room + 1) * sizeof(promise *));
        if (!grown)
            return false;
        book->promises = grown;
        book->room = 2 * book->room + 1;
    }
    const size_t place = first_ending_after(book, p->range.start);
    memmove(book->promises + place + 1, book->promises + place, (book->count - place) * sizeof(promise *));
    book->promises[place] = p;
    if (book->count++ == 0) {
        book->generation = process_generation();
        LIST_INSERT_HEAD(&books, book, link);
        book_count++;
    }
    return true;
}

bool promise_make(promise *p, promise_book *book, region range, failure *why) {
    *p = (promise){range, range.width > 0 ? book : NULL};
    if (first_overlap(book, range))
        return FAIL(why, YOKE_E_ARGUMENT, "the range overlaps another hold of this team; release that one first");
    process_lock();
    const bool recorded = !p->book || insert(book, p);
    process_unlock();
    return recorded || FAIL(why, YOKE_E_MEMORY, "the host has no room to record the hold; free some memory");
}

void promise_end(promise *p) {
    promise_book *const book = p->book;
    if (!book)
        return;
    process_lock();
    const size_t place = first_ending_after(book, p->range.start);
    memmove(book->promises + place, book->promises + place + 1, (--book->count - place) * sizeof(promise *));
    if (book->count == 0) {
        LIST_REMOVE(book, link);
        book_count--;
        free(book->promises);
        *book = (promise_book){0};
    }
    process_unlock();
}

promise *promise_covering(const promise_book *book, region range) {
    promise *const p = first_overlap(book, range);
    return p && range.start >= p->range.start && range.start + region_span(range) <= p->range.start + p->range.width
               ? p
               : NULL;
}

/* A forked child is not bound by its parent's promises. */
bool promise_check_change(region range, const char *name, failure *why) {
    if (book_count == 0)
        return true;
    bool held = false;
    process_lock();
    for (const promise_book *book = LIST_FIRST(&books); book && !held; book = LIST_NEXT(book, link))
        held = book->generation == process_generation() && first_overlap(book, range);
    process_unlock();
    return !held ||
           FAIL(why, YOKE_E_ARGUMENT, "%s overlaps a held range, which must not change; call yoke_release first", name);
}
