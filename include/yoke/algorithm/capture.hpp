/* Finds the words of a function object that may be addresses. A kernel that followed one to ordinary host memory would
 * fault, and ruin the process's CUDA context. */
#ifndef YOKE_ALGORITHM_CAPTURE_HPP
#define YOKE_ALGORITHM_CAPTURE_HPP

#include <cstring>
#include <yoke/algorithm/function.hpp>

namespace yoke::detail {

inline const void *word_at(const char *bytes) {
    const void *word;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

/* Where the fields are unknown, a large number or stale padding may be taken for an address. To keep that rare, a word
 * that only a packed struct could hold counts only if it lies where Linux puts stacks, heaps and mappings. */
template <class Visit> void visit_unknown_fields(const char *object, size_t bytes, size_t alignment, Visit &found) {
    for (size_t at = 0; at + sizeof(void *) <= bytes; at++) {
        const uintptr_t high_bits = reinterpret_cast<uintptr_t>(word_at(object + at)) >> 40;
        if ((at | alignment) % alignof(void *) == 0 || (high_bits > 0 && high_bits <= 0xff))
            found(word_at(object + at));
    }
}

/* Whether it is a template, such as an adaptor, that has a marked lambda among its arguments. */
template <class T> constexpr bool wraps_marked_lambda = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool wraps_marked_lambda<Template<Arguments...>> =
    (... || (is_marked_lambda<std::remove_cv_t<Arguments>> || wraps_marked_lambda<std::remove_cv_t<Arguments>>));

/* Each copy of a marked lambda has a pointer to host memory of its own, which no GPU follows. */
template <class T, class Visit> void visit_around_lambdas(const char *object, Visit &found) {
    const T copy = *reinterpret_cast<const T *>(object);
    const char *const copied = reinterpret_cast<const char *>(std::addressof(copy));
    char kept[sizeof(T)];
    std::memcpy(kept, object, sizeof kept);
    for (size_t at = 0; at < sizeof kept; at += sizeof(void *))
        if (word_at(kept + at) != word_at(copied + at))
            std::memset(kept + at, 0, sizeof(void *));
    visit_unknown_fields(kept, sizeof kept, alignof(T), found);
}

template <class T, class = void> struct words_of {
    template <class Visit> static void visit([[maybe_unused]] const char *object, [[maybe_unused]] Visit &found) {
        check_layout<T>();
        if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || sizeof(T) < sizeof(void *)) {
            return;
        } else if constexpr (std::is_array_v<T>) {
            for (size_t at = 0; at < sizeof(T); at += sizeof(std::remove_extent_t<T>))
                words_of<std::remove_cv_t<std::remove_extent_t<T>>>::visit(object + at, found);
        } else if constexpr (wraps_marked_lambda<T> && alignof(T) >= sizeof(void *) &&
                             std::is_copy_constructible_v<T>) {
            visit_around_lambdas<T>(object, found);
        } else if constexpr (has_only_scalars<T>()) {
            for (size_t at = 0; at + sizeof(void *) <= sizeof(T); at++)
                if (reinterpret_cast<uintptr_t>(word_at(pointer_mask<T>() + at)) == UINTPTR_MAX) {
                    found(word_at(object + at));
                    at += sizeof(void *) - 1;
                }
        } else {
            visit_unknown_fields(object, sizeof(T) - is_marked_lambda<T> * sizeof(void *), alignof(T), found);
        }
    }
};

/* On the host, nvcc puts a marked lambda in a wrapper. That has a copy of each capture, which is what a GPU gets, and
 * ends in a pointer to the lambda itself. */
template <class... Captures> struct words_of_captures {
    template <class Visit> static void visit([[maybe_unused]] const char *object, [[maybe_unused]] Visit &found) {
        [[maybe_unused]] size_t offset = 0;
        ((offset += -offset % alignof(Captures), words_of<std::remove_cv_t<Captures>>::visit(object + offset, found),
          offset += sizeof(Captures)),
         ...);
    }
};

/* The wrapper's parameters end in the types of the captures. The number of flags before them depends on the version. */
template <template <bool, bool, class, class, class...> class Wrapper, bool a, bool b, class Tag, class Call,
          class... Captures>
struct words_of<Wrapper<a, b, Tag, Call, Captures...>,
                std::enable_if_t<is_marked_lambda<Wrapper<a, b, Tag, Call, Captures...>>>>
    : words_of_captures<Captures...> {};

template <template <bool, bool, bool, class, class, class...> class Wrapper, bool a, bool b, bool c, class Tag,
          class Call, class... Captures>
struct words_of<Wrapper<a, b, c, Tag, Call, Captures...>,
                std::enable_if_t<is_marked_lambda<Wrapper<a, b, c, Tag, Call, Captures...>>>>
    : words_of_captures<Captures...> {};

template <class F, class Visit> void visit_words(const F &function, Visit found) {
    words_of<F>::visit(reinterpret_cast<const char *>(std::addressof(function)), found);
}

} // namespace yoke::detail
#endif
