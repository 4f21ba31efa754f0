/* A product that does not fit. One block of C at a time stays on the device, while slabs of A and B pass through a
 * ring.
 *
 * If the whole block became final at once, the GPU would wait for it to leave. So the end of K is done strip by strip,
 * against a panel of one input that stays: each strip leaves while the next is computed, and frees its place for the
 * next block. */
#include "base/arithmetic.h"
#include "blas/plan/task.h"

typedef struct sweep {
    const plan_task *task;
    step_sink *sink;
    blas_call kept;  /* the replicas */
    size_t block[2]; /* of C */
    int stays;       /* the input whose panel stays, which is the one along the block's shorter side */
    size_t tail;     /* the length of K that is done by strips */
    arena c, panel, ring;
    blas_matrix panel_here;
    size_t panel_holds; /* where that panel starts on its axis, plus 1 */
} sweep;

/* Elements that are sure to fit in some bytes, with padding and alignment. */
static size_t elements_in(size_t bytes, blas_type type) {
    return size_max((bytes >= 2048 ? (bytes - 128) / 17 * 16 : bytes) / 16 * 16 / blas_element_bytes(type), 1);
}

static size_t square_root(size_t n) {
    size_t root = 0;
    for (size_t bit = (size_t)1 << 31; bit > 0; bit >>= 1)
        root += (root + bit) * (root + bit) <= n ? bit : 0;
    return root;
}

/* Of the blocks that are about square, the one with which the inputs cross least often. */
static void choose_block(sweep *s, size_t area, size_t longest) {
    const size_t m = s->task->call.size[BLAS_M], n = s->task->call.size[BLAS_N];
    const size_t side = size_max(size_min(size_max(square_root(area), area / n), longest), 1),
                 stacks = size_divide_up(m, side);
    double least = 0;
    for (size_t tried = stacks; tried >= size_max(stacks - 1, 1); tried--) {
        const size_t rows = size_divide_up(m, tried);
        if (rows > size_min(area, longest))
            break;
        const size_t ranges = size_divide_up(n, size_min(area / rows, longest));
        const double traffic = (double)ranges * (double)m * !s->kept.matrix[BLAS_A].data +
                               (double)tried * (double)n * !s->kept.matrix[BLAS_B].data;
        if (tried == stacks || traffic < least) {
            least = traffic;
            s->block[BLAS_M] = rows;
            s->block[BLAS_N] = size_divide_up(n, ranges);
        }
    }
}

static void divide_space(sweep *s) {
    const blas_call *const call = &s->task->call;
    arena rest = s->task->space;
    /* A side must leave room in the ring for slabs that are thick enough to compute with. */
    const size_t piece = elements_in(rest.bytes / 16, call->type);
    const size_t thickness = size_min(size_min(call->size[BLAS_K], 64), square_root(piece) / 4 + 1);
    choose_block(s, elements_in(rest.bytes / 16 * 9, call->type), size_clamp(piece / thickness, 1, PLAN_LONGEST_SIDE));
    s->c = arena_carve(&rest, arena_need((extent){s->block[BLAS_M], s->block[BLAS_N]}, call->type));
    s->panel = arena_carve(&rest, rest.bytes / 32 * 16);
    s->ring = rest;

    /* The strips should take a little longer to compute than to leave. */
    const size_t balanced = pace_terms_per_element(call->type) * 4 / 3;
    s->stays = s->block[BLAS_M] <= s->block[BLAS_N] ? BLAS_A : BLAS_B;
    const size_t across = size_max(s->block[s->stays], 1), strip = size_min(s->block[!s->stays], 4 * thickness);
    const size_t room = size_min(elements_in(s->panel.bytes, call->type) / across,
                                 elements_in(s->ring.bytes / 3, call->type) / size_max(strip, 1));
    s->tail = size_max(size_min(size_min(call->size[BLAS_K], balanced), room), 1);
}

/* The widest that a piece of the ring can be, if each unit of it has `elements`. */
static size_t ring_limit(const sweep *s, size_t elements) {
    const size_t width =
        size_clamp(elements_in(s->ring.bytes / 3, s->task->call.type) / elements, 1, PLAN_LONGEST_SIDE);
    return width > 128 ? width / 128 * 128 : width;
}

static void bring(sweep *s, blas_call *here, int input, const span part[BLAS_AXES], arena *into) {
    const blas_call there = call_part(&s->task->call, part);
    if (here->matrix[input].data)
        return;
    here->matrix[input] = arena_take(into, call_extent(here, input), here->type);
    step_load(s->sink, here, &there, input, &s->task->homes[input]);
}

/* A part of the block, with the addresses of C and of any replicas. */
static blas_call part_here(const sweep *s, const span block[2], const span part[BLAS_AXES], blas_matrix c) {
    blas_call here = call_part(&s->kept, part);
    here.matrix[BLAS_C] =
        matrix_at(c, here.type, part[BLAS_M].first - block[BLAS_M].first, part[BLAS_N].first - block[BLAS_N].first);
    return here;
}

static void compute(const sweep *s, const blas_call *here, const span part[BLAS_AXES]) {
    const blas_call there = call_part(&s->task->call, part);
    if (part[BLAS_K].first == 0 && call_reads_c(here))
        step_load(s->sink, here, &there, BLAS_C, &s->task->homes[BLAS_C]);
    step_compute(s->sink, here);
    if (part[BLAS_K].first + part[BLAS_K].count == s->task->call.size[BLAS_K])
        step_store(s->sink, here, &there, &s->task->homes[BLAS_C]);
}

static void sweep_slabs(sweep *s, const span block[2], blas_matrix c) {
    const size_t k = s->task->call.size[BLAS_K] - s->tail, elements = block[BLAS_M].count + block[BLAS_N].count;
    const size_t widest = ring_limit(s, size_max(block[BLAS_M].count, block[BLAS_N].count));
    for (size_t done = 0, width = 0; done < k && !s->sink->stopped; done += width) {
        width = size_min(size_min(pace_slab(s->kept.type, k, done, width, elements), widest), k - done);
        const span part[] = {block[BLAS_M], block[BLAS_N], {done, width}};
        blas_call here = part_here(s, block, part, c);
        bring(s, &here, BLAS_A, part, &s->ring);
        bring(s, &here, BLAS_B, part, &s->ring);
        compute(s, &here, part);
    }
}

static void sweep_strips(sweep *s, const span block[2], blas_matrix c) {
    const int axis = !s->stays;
    span part[] = {block[BLAS_M], block[BLAS_N], {s->task->call.size[BLAS_K] - s->tail, s->tail}};
    if (s->panel_holds != block[s->stays].first + 1) {
        blas_call whole = part_here(s, block, part, c);
        s->panel.cursor = 0;
        bring(s, &whole, s->stays, part, &s->panel);
        s->panel_here = whole.matrix[s->stays];
        s->panel_holds = block[s->stays].first + 1;
    }
    for (size_t done = 0; done < block[axis].count && !s->sink->stopped; done += part[axis].count) {
        const size_t width = pace_strip(s->kept.type, block[axis].count, done, s->tail + block[s->stays].count);
        part[axis] = (span){block[axis].first + done, size_min(width, ring_limit(s, s->tail))};
        blas_call here = part_here(s, block, part, c);
        here.matrix[s->stays] = s->panel_here;
        bring(s, &here, axis, part, &s->ring);
        compute(s, &here, part);
    }
}

void sweep_plan(const plan_task *task, step_sink *sink) {
    sweep s = {task, sink, task_fill_replicas(task, sink)};
    divide_space(&s);
    const blas_matrix c = arena_take(&s.c, (extent){s.block[BLAS_M], s.block[BLAS_N]}, task->call.type);
    const int outer = s.stays, inner = !s.stays;
    for (size_t i = 0; i < task->call.size[outer]; i += s.block[outer])
        for (size_t j = 0; j < task->call.size[inner] && !sink->stopped; j += s.block[inner]) {
            span block[2];
            block[outer] = span_within(i, s.block[outer], task->call.size[outer]);
            block[inner] = span_within(j, s.block[inner], task->call.size[inner]);
            sweep_slabs(&s, block, c);
            sweep_strips(&s, block, c);
        }
}
