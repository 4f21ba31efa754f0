#include "transfer/host.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum { CACHE_LINE = 64, THINNEST_STREAMED_ROW = 1024 };

/* Inlined with a constant width, each row is one load and one store. */
static inline __attribute__((always_inline)) void copy_rows(copy_block area, size_t width) {
    for (size_t row = 0; row < area.rows; row++)
        memcpy(area.to + row * area.to_pitch, area.from + row * area.from_pitch, width);
}

#if defined(__x86_64__)

__attribute__((target("avx"))) static void stream_row(char *to, const char *from, size_t bytes) {
    size_t done = -(uintptr_t)to % CACHE_LINE;
    memcpy(to, from, done);
    for (; bytes - done >= CACHE_LINE; done += CACHE_LINE) {
        const __m256i low = _mm256_loadu_si256((const void *)(from + done));
        const __m256i high = _mm256_loadu_si256((const void *)(from + done + sizeof low));
        _mm256_stream_si256((void *)(to + done), low);
        _mm256_stream_si256((void *)(to + done + sizeof low), high);
    }
    memcpy(to + done, from + done, bytes - done);
}

static bool stream_rows(const copy_block *area) {
    if (area->width < THINNEST_STREAMED_ROW || !__builtin_cpu_supports("avx"))
        return false;
    for (size_t row = 0; row < area->rows; row++)
        stream_row(area->to + row * area->to_pitch, area->from + row * area->from_pitch, area->width);
    _mm_sfence(); /* no lock or atomic is promised to order streaming stores */
    return true;
}

/* Processors without the instruction take it for a no-op. */
__attribute__((target("cldemote"))) void host_demote(const char *start, size_t bytes) {
    for (size_t done = 0; done < bytes; done += CACHE_LINE)
        _cldemote((void *)(uintptr_t)(start + done));
}

#else

static bool stream_rows(const copy_block *area) {
    (void)area;
    return false;
}

void host_demote(const char *start, size_t bytes) {
    (void)start, (void)bytes;
}

#endif

void host_copy(const copy_block *area, host_copy_mode mode) {
    if (mode == HOST_COPY_STREAMING && stream_rows(area))
        return;
    if (area->width == 4)
        copy_rows(*area, 4);
    else if (area->width == 8)
        copy_rows(*area, 8);
    else if (area->width == 16)
        copy_rows(*area, 16);
    else
        copy_rows(*area, area->width);
}
