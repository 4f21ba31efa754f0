/* Iterators over items that have no address on the host: the integers, and those of a yoke::array. */
#ifndef YOKE_ITERATOR_HPP
#define YOKE_ITERATOR_HPP

#include <cstddef>
#include <iterator>
#include <type_traits>

namespace yoke {
namespace detail {

/* A position among the items that reader(index) returns. They come by value, so nothing can be assigned through it. */
template <class Reader> struct index_iterator {
    using value_type = typename Reader::value_type;
    using difference_type = std::ptrdiff_t;
    using reference = value_type;
    using pointer = void;
    using iterator_category = std::random_access_iterator_tag;

    Reader reader;
    difference_type index;

    reference operator*() const {
        return reader(static_cast<size_t>(index));
    }
    reference operator[](difference_type n) const {
        return *(*this + n);
    }

    index_iterator &operator+=(difference_type n) {
        index += n;
        return *this;
    }
    index_iterator &operator-=(difference_type n) {
        return *this += -n;
    }
    index_iterator &operator++() {
        return *this += 1;
    }
    index_iterator &operator--() {
        return *this -= 1;
    }
    index_iterator operator++(int) { // NOLINT(cert-dcl21-cpp): C++20's iterator concepts refuse a const result
        return {reader, index++};
    }
    index_iterator operator--(int) { // NOLINT(cert-dcl21-cpp)
        return {reader, index--};
    }

    friend index_iterator operator+(index_iterator at, difference_type n) {
        return at += n;
    }
    friend index_iterator operator+(difference_type n, index_iterator at) {
        return at += n;
    }
    friend index_iterator operator-(index_iterator at, difference_type n) {
        return at -= n;
    }
    friend difference_type operator-(index_iterator a, index_iterator b) {
        return a.index - b.index;
    }

    friend bool operator==(index_iterator a, index_iterator b) {
        return a.index == b.index;
    }
    friend bool operator!=(index_iterator a, index_iterator b) {
        return a.index != b.index;
    }
    friend bool operator<(index_iterator a, index_iterator b) {
        return a.index < b.index;
    }
    friend bool operator>(index_iterator a, index_iterator b) {
        return a.index > b.index;
    }
    friend bool operator<=(index_iterator a, index_iterator b) {
        return a.index <= b.index;
    }
    friend bool operator>=(index_iterator a, index_iterator b) {
        return a.index >= b.index;
    }
};

template <class Integer> struct integer_reader {
    using value_type = Integer;
    Integer origin;

    Integer operator()(size_t index) const {
        return static_cast<Integer>(static_cast<size_t>(origin) + index);
    }
};

} // namespace detail

/* The integers from `first`, or from 0, up to but not including `last`, as a range that takes no memory. */
template <class Integer> class indices {
  public:
    static_assert(std::is_integral_v<Integer>, "yoke::indices counts in integers");
    using iterator = detail::index_iterator<detail::integer_reader<Integer>>;

    explicit indices(Integer last) : indices(0, last) {
    }
    indices(Integer first, Integer last) : first_(first), last_(last < first ? first : last) {
    }
    size_t size() const noexcept {
        return static_cast<size_t>(last_) - static_cast<size_t>(first_);
    }
    iterator begin() const noexcept {
        return {{first_}, 0};
    }
    iterator end() const noexcept {
        return {{first_}, static_cast<std::ptrdiff_t>(size())};
    }

  private:
    Integer first_, last_;
};

/* Where only one is signed, their common type might not hold it. */
template <class First, class Last>
indices(First, Last) -> indices<std::conditional_t<std::is_signed_v<First> == std::is_signed_v<Last>,
                                                   std::common_type_t<First, Last>, std::ptrdiff_t>>;

} // namespace yoke
#endif
