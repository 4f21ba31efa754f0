/* What every part of the interface shares: the version, option structs, and the names of types and reductions. */
#ifndef YOKE_COMMON_H
#define YOKE_COMMON_H

#include <stddef.h>
#include <stdint.h>

#define YOKE_VERSION_MAJOR 0
#define YOKE_VERSION_MINOR 2
#define YOKE_VERSION_PATCH 0

#if defined(__GNUC__)
#define YOKE_API __attribute__((visibility("default")))
#else
#define YOKE_API
#endif

/* Option structs start with their own size and only grow at the end, so a program keeps working with a newer library.
 * A zero field means its default, and a NULL struct all of them. A size of 0, or a non-zero field that the library
 * does not know, is refused.
 *
 *     yoke_options options = YOKE_INIT(yoke_options, .devices = "0,1");
 *     yoke_device_info info = YOKE_INIT(yoke_device_info, ); // ISO C wants the comma
 *
 * C++ takes the fields only in their order, and may warn of those left out, so it has yoke::defaults. */
// clang-format off
#define YOKE_INIT(type, ...) {.size = sizeof(type), __VA_ARGS__}
// clang-format on

#ifdef __cplusplus
extern "C++" { /* even where a program includes this inside extern "C" */
namespace yoke {
/* An option struct with its size set and every field at its default. */
template <class T> T defaults() {
    T options{};
    options.size = sizeof(T);
    return options;
}
} // namespace yoke
}

extern "C" {
#endif

/* Families of constants have disjoint values, so that swapped arguments are refused. Any family may grow. */
enum { YOKE_I32 = 0x10, YOKE_U32, YOKE_I64, YOKE_U64, YOKE_F32, YOKE_F64 };
enum { YOKE_SUM = 0x20, YOKE_MIN, YOKE_MAX };

/* The version of the library that is running, as "major.minor.patch". */
YOKE_API const char *yoke_version(void);

#ifdef __cplusplus
}
#endif
#endif
