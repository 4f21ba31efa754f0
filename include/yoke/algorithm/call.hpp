/* One call of an algorithm, as a map: its checks, its operands, and whether the GPUs can run it. */
#ifndef YOKE_ALGORITHM_CALL_HPP
#define YOKE_ALGORITHM_CALL_HPP

#include <yoke/algorithm/arrays.hpp>
#include <yoke/algorithm/capture.hpp>
#include <yoke/algorithm/gpu.hpp>

namespace yoke::detail {
inline namespace YOKE_COMPILER_ {

/* An algorithm derives from this. It inspects its functions, binds its sequences to slots, and runs. */
class call {
  public:
    call(const char *name, yoke_team *team, size_t count) : name_(name), team_(team), count_(count) {
        if (!gpu::has_kernels)
            obstacle_ = "nvcc did not compile the call, so it has no kernel; compile its file with nvcc";
    }
    call(const call &) = delete;
    call &operator=(const call &) = delete;

    template <class F> void inspect([[maybe_unused]] const F &function) {
        if constexpr (gpu::has_kernels)
            visit_words(function, [this](const void *word) { inspect_word(word); });
    }

    enum class use { read, update, write };

    void bind(slot at, const extent &items, use how) {
        static const char *const names[] = {"the input", "the second input", "the output"};
        if (items.array && items.team != team_)
            refuse(std::string(names[at]) + " is an array of another team; pass the team that created it");
        if (items.count < count_)
            refuse(std::string(names[at]) + " has " + std::to_string(items.count) + " items, where " +
                   std::to_string(count_) + " are needed; make it long enough");
        for (const binding &input : bindings_)
            if (how == use::write && overlap(input.items, count_, items, count_) && !are_identical(input.items, items))
                refuse("the output overlaps an input; let it be that very input, or give it memory of its own");
        bindings_[at] = {items, how};
    }

    void bind(size_t at, yoke_operand operand) {
        operand_of_[at] = operand_count_ + 1;
        operands_[operand_count_++] = operand;
    }

    void run() {
        bind_sequences();
        if (obstacle_)
            check(yoke_fall_back_(team_, name_, obstacle_, needs_gpus_));
        if (holds_address_)
            check(yoke_wait_for_streams_(team_, name_));
        if constexpr (gpu::has_kernels)
            register_code<gpu>();
        const yoke_kernel kernel = {obstacle_ ? nullptr : relay<&call::on_gpu>, relay<&call::on_cpu>};
        /* A chunk must have under 2^31 items here, and the map's own limit counts rows. */
        auto options = defaults<yoke_map_options>();
        if (width_ > 1 && count_ > most_items)
            options.chunk_items = std::max(most_items / 64 / width_, size_t{1});
        const yoke_status status = yoke_map(team_, &kernel, this, count_ / width_, operands_, operand_count_, &options);
        if (status == YOKE_E_CALLBACK)
            explain_failure();
        courier_.deliver(status);
        for (const binding &b : bindings_)
            if (b.copy && b.how != use::read)
                copy_items(team_, b.items, whole_copy(b), count_);
    }

  protected:
    ~call() = default;

    /* These get the chunk with each address in its slot. */
    virtual void on_gpu(yoke_chunk &chunk) = 0;
    virtual void on_cpu(yoke_chunk &chunk) = 0;
    virtual void explain_failure() const {
    }

    template <class Call = call, class Step> static int relay_to(void *user, Step step) {
        call &self = *static_cast<call *>(user);
        const auto guarded = [&] {
            if (!returns_without_exit([&] { step(static_cast<Call &>(self)); }))
                self.refuse("the host called a function that is only __device__; mark the functor's operator(), and "
                            "whatever it calls, with YOKE_HOST_DEVICE",
                            true);
        };
        return self.courier_.call(guarded);
    }
    template <auto step, class Call = call> static int relay(const yoke_chunk *given, void *user) {
        return relay_to<Call>(user, [given](Call &self) {
            yoke_chunk chunk = static_cast<call &>(self).in_slots(*given);
            (self.*step)(chunk);
        });
    }

    /* In powers of two, since a request that outgrows the last has to wait for the stream. */
    static void *scratch(const yoke_chunk &chunk, size_t bytes) {
        size_t rounded = 256;
        while (rounded < bytes)
            rounded *= 2;
        void *const memory = yoke_scratch(chunk.place, rounded);
        if (!memory)
            throw error(yoke_last_status(), yoke_last_code(), yoke_last_error(), true);
        return memory;
    }

    [[noreturn]] void refuse(const std::string &cause, bool wrote = false) const {
        throw error(YOKE_E_ARGUMENT, 0, name_ + (": " + cause), wrote);
    }

    /* In bytes, among the host's addresses or within an array. */
    static size_t start_of(const extent &items) {
        return items.array ? items.first * items.item_bytes : reinterpret_cast<uintptr_t>(items.data);
    }
    static bool overlap(const extent &a, size_t a_count, const extent &b, size_t b_count) {
        const size_t a_bytes = a_count * a.item_bytes, b_bytes = b_count * b.item_bytes;
        return a.array == b.array && a_bytes > 0 && b_bytes > 0 &&
               (start_of(a) - start_of(b) < b_bytes || start_of(b) - start_of(a) < a_bytes);
    }

    /* Notes data that only the GPUs can reach, and returns who can. */
    int32_t locate(const extent &items) {
        const bool matters = items.data && (obstacle_ || holds_address_);
        const int32_t reach = matters ? yoke_reach_(team_, items.data) : 0;
        needs_gpus_ |= items.array || (reach != 0 && !(reach & YOKE_CORES_REACH_));
        return reach;
    }

    /* How many items make one of the map's: a row, if the arrays have the same rows and the call takes whole ones. */
    size_t choose_width() const {
        size_t width = 1;
        for (const binding &b : bindings_)
            if (b.items.array) {
                width = b.items.width;
                if (b.items.first % width != 0 || count_ % width != 0 || width > most_items || !suits_all(b.items))
                    return 1;
            }
        return width;
    }

    /* The obstacle says why the GPUs cannot run the call, and the remedy. */
    void keep_off_gpus(const char *obstacle) {
        obstacle_ = obstacle;
    }

  private:
    static constexpr size_t most_items = size_t{1} << 30;

    struct binding {
        extent items{};
        use how = use::read;
        bool is_in_place = false;
        owner<yoke_array, yoke_array_destroy> copy{};
    };

    template <class Gpu> static void register_code() {
        Gpu::template register_code<relay<&call::on_gpu>>();
    }

    static bool are_identical(const extent &a, const extent &b) {
        return start_of(a) == start_of(b) && a.item_bytes == b.item_bytes;
    }

    void inspect_word(const void *word) {
        const int32_t reach = yoke_reach_(team_, word);
        if (reach == 0)
            return;
        holds_address_ = true;
        needs_gpus_ |= !(reach & YOKE_CORES_REACH_);
        if (!(reach & YOKE_GPUS_REACH_))
            obstacle_ =
                reach & YOKE_CORES_REACH_
                    ? "the function holds a pointer to ordinary host memory, which a GPU cannot reach; pass that "
                      "memory as a range or as an operand of yoke::for_each_n, or get it from yoke_alloc_pinned"
                    : "the function holds a pointer to a GPU's memory that not every GPU of the team can reach; "
                      "pass that memory as a range or as an operand of yoke::for_each_n";
    }

    bool suits_all(const extent &items) const {
        return std::all_of(bindings_, bindings_ + total_slot, [&](const binding &other) {
            return !other.items.array || are_split_alike(team_, items, other.items);
        });
    }

    extent whole_copy(const binding &b) const {
        return {count_, b.items.item_bytes, nullptr, team_, b.copy.get(), 0, count_};
    }

    yoke_operand resident(binding &b) {
        if (b.items.width == width_ && (suits_all(b.items) || b.items.array_count == count_))
            return yoke_resident_from(b.items.array, b.items.first / width_);
        b.copy.reset(create<yoke_array>(yoke_array_create, team_, count_, b.items.item_bytes, nullptr));
        if (b.how != use::write)
            copy_items(team_, whole_copy(b), b.items, count_);
        return yoke_resident(b.copy.get());
    }

    /* A function that holds an address may compare it with an item's, as in &x - base. So it gets the items that a GPU
     * can reach where they are, and not copies. Held items that it would change are left for the map to refuse. */
    void bind_sequences() {
        width_ = choose_width();
        for (binding &b : bindings_) {
            const size_t at = static_cast<size_t>(&b - bindings_), bytes = b.items.item_bytes * width_;
            void *const data = const_cast<void *>(b.items.data);
            const bool gpus_reach = (locate(b.items) & YOKE_GPUS_REACH_) != 0;
            b.is_in_place = gpus_reach && holds_address_ && !obstacle_ && b.how != use::write &&
                            (b.how == use::read || !yoke_is_held(data, count_ * b.items.item_bytes));
            if (b.items.array)
                bind(at, resident(b));
            else if (bytes > 0 && !b.is_in_place)
                bind(at, b.how == use::read     ? yoke_in(data, bytes)
                         : b.how == use::update ? yoke_inout(data, bytes)
                                                : yoke_out(data, bytes));
        }
    }

    yoke_chunk in_slots(const yoke_chunk &given) const {
        yoke_chunk chunk = {given.place, given.first * width_, given.count * width_, count_, given.lane, {}};
        for (size_t at = 0; at < YOKE_MAX_OPERANDS; at++)
            chunk.data[at] = operand_of_[at] > 0 ? given.data[operand_of_[at] - 1] : nullptr;
        for (const binding &b : bindings_)
            if (b.is_in_place)
                chunk.data[&b - bindings_] =
                    static_cast<char *>(const_cast<void *>(b.items.data)) + chunk.first * b.items.item_bytes;
        return chunk;
    }

    const char *name_, *obstacle_ = nullptr;
    yoke_team *team_;
    size_t count_, width_ = 1;
    bool holds_address_ = false, needs_gpus_ = false;
    binding bindings_[total_slot];
    yoke_operand operands_[YOKE_MAX_OPERANDS] = {};
    size_t operand_count_ = 0;
    size_t operand_of_[YOKE_MAX_OPERANDS] = {}; /* by slot, counting from 1 */
    courier courier_;
};

} // namespace YOKE_COMPILER_
} // namespace yoke::detail
#endif
