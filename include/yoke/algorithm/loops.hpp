/* What a core does with a chunk. */
#ifndef YOKE_ALGORITHM_LOOPS_HPP
#define YOKE_ALGORITHM_LOOPS_HPP

#include <algorithm>
#include <yoke/algorithm/access.hpp>

namespace yoke::detail {

/* A local copy tells the compiler that no store in the loop changes a capture. It must be cheap to make. */
template <class T> using local = std::conditional_t<std::is_trivially_copyable_v<T> && sizeof(T) <= 256, T, T &>;

template <class Source, class Sink>
YOKE_VECTORISE_ void transform_loop(const yoke_chunk chunk, Source &given, Sink sink) {
    local<Source> source = given;
    for (size_t i = 0; i < chunk.count; i++)
        sink(chunk, i, source(chunk, i));
}

/* The total of the items from `first` up to `end`, of which there is at least one. */
template <class Source, class Op>
YOKE_VECTORISE_ typename Op::value fold_run(const yoke_chunk chunk, Source &given, Op &given_op, size_t first,
                                            size_t end) {
    using value = typename Op::value;
    local<Source> source = given;
    local<Op> op = given_op;
    const auto item = [&](size_t i) { return static_cast<value>(source(chunk, i)); };
    value total = item(first);
    size_t i = first + 1;
    /* As a tree, so that an operation need not wait for the one before. Integers do better vectorised. */
    if constexpr (!std::is_integral_v<value> && sizeof(value) <= 16)
        for (; i + 4 <= end; i += 4)
            total = op(total, op(op(item(i), item(i + 1)), op(item(i + 2), item(i + 3))));
    for (; i < end; i++)
        total = op(total, item(i));
    return total;
}

/* For numbers whose order is free. A compiler may not reorder floats itself, so each lane of its vectors has a total.
 * Several parts of the chunk are read at once, since a core then has more loads from memory in flight. */
template <class Source, class Op>
YOKE_VECTORISE_ typename Op::value fold_lanes(const yoke_chunk chunk, Source &given, Op op) {
    using value = typename Op::value;
    constexpr size_t parts = 4, lanes = 4;
    const size_t length = (chunk.count - 1) / (parts * lanes) * lanes;
    value total = fold_run(chunk, given, op, parts * length, chunk.count);
    if (length == 0)
        return total;
    local<Source> source = given;
    value totals[parts][lanes];
    for (size_t part = 0; part < parts; part++)
        for (size_t k = 0; k < lanes; k++) // NOLINTNEXTLINE(bugprone-signed-char-misuse,cert-str34-c): it is a number
            totals[part][k] = static_cast<value>(source(chunk, part * length + k));
    for (size_t i = lanes; i < length; i += lanes)
        for (size_t part = 0; part < parts; part++)
            for (size_t k = 0; k < lanes; k++)
                totals[part][k] = op(totals[part][k], static_cast<value>(source(chunk, part * length + i + k)));
    for (const auto &of_part : totals)
        for (const value lane : of_part)
            total = op(total, lane);
    return total;
}

/* Short runs keep rounding errors small, where the operator is the program's own sum. */
template <class Source, class Op> typename Op::value fold_loop(const yoke_chunk &chunk, Source &source, Op &op) {
    if constexpr (Op::commutes && std::is_arithmetic_v<typename Op::value>) {
        /* The compiler vectorises integers by itself, and narrow ones better, since it gives them more lanes. */
        const bool is_narrow = std::is_integral_v<typename Op::value> && yoke_this_callback_.smallest_input_bytes < 4;
        return is_narrow ? fold_run(chunk, source, op, 0, chunk.count) : fold_lanes(chunk, source, op);
    } else {
        constexpr size_t run = 512;
        size_t done = (chunk.count - 1) % run + 1;
        auto total = fold_run(chunk, source, op, 0, done);
        for (; done < chunk.count; done += run)
            total = op(total, fold_run(chunk, source, op, done, done + run));
        return total;
    }
}

/* Few items beat the best so far. So for numbers, a loop that vectorises first asks whether any in a run does. */
template <class Source, class T, class Compare, bool wants_greatest>
YOKE_VECTORISE_ candidate<T> fold_loop(const yoke_chunk &given, Source &source,
                                       extremum<T, Compare, wants_greatest> &op) {
    constexpr bool looks_ahead = std::is_arithmetic_v<T> && is_one_of<Compare, std::less, std::greater>;
    constexpr size_t run = 128;
    const yoke_chunk chunk = given;
    size_t first = 0;
    while (first + 1 < chunk.count && op.is_passed_over(source(chunk, first)))
        first++;
    candidate<T> best = source(chunk, first);
    for (first++; first < chunk.count; first += run) {
        const size_t end = std::min(first + run, chunk.count);
        unsigned better = !looks_ahead;
        for (size_t i = first; looks_ahead && i < end; i++)
            better += op.beats(source.source(chunk, i), best.item);
        for (size_t i = first; better > 0 && i < end; i++)
            if (op.beats(source.source(chunk, i), best.item))
                best = source(chunk, i);
    }
    return best;
}

/* Only an inclusive scan can lack a carry. Each item is read before its result is written, so the two may be in one
 * place. */
template <class Result, bool is_exclusive, class Source, class Op, class Sink>
void scan_loop(const yoke_chunk chunk, Source &given, Op &given_op, Sink sink) {
    using value = typename Op::value;
    const yoke_carried carried = *static_cast<const yoke_carried *>(chunk.data[total_slot]);
    const value *const carry = static_cast<const value *>(carried.in);
    local<Source> source = given;
    local<Op> op = given_op;
    value total = carry ? *carry : static_cast<value>(source(chunk, 0));
    if (!carry)
        sink(chunk, 0, static_cast<Result>(total));
    for (size_t i = carry ? 0 : 1; i < chunk.count; i++) {
        const value next = op(total, static_cast<value>(source(chunk, i)));
        sink(chunk, i, static_cast<Result>(is_exclusive ? total : next));
        total = next;
    }
    if (carried.out)
        *static_cast<value *>(carried.out) = total;
}

/* A small item costs less to copy than a branch costs to mispredict, so it is written in any case. */
template <class Out, class Source, class Predicate>
void select_loop(const yoke_chunk chunk, Source source, portable<Predicate> &given) {
    yoke_appended &appended = *static_cast<yoke_appended *>(chunk.data[total_slot]);
    Out *const to = static_cast<Out *>(appended.items);
    constexpr bool copies_all = sizeof(Out) <= 32 && std::is_same_v<Out, result_of<Source>>;
    local<portable<Predicate>> predicate = given;
    size_t length = 0;
    for (size_t i = 0; i < chunk.count; i++) {
        auto &&item = source(chunk, i);
        const bool is_kept = static_cast<bool>(predicate(item));
        if (copies_all || is_kept)
            assign(to[length], item);
        length += is_kept;
    }
    appended.length = length;
}

} // namespace yoke::detail
#endif
