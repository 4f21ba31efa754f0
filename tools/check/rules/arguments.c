/* The driver tells the size of each argument, but not its type, nor whether the kernel reads it. So a word that points
 * to memory out of reach is weighed against the ways in which a correct program comes to pass one:
 *
 *  - A struct may have padding, or members that were never set, with any old pointer in them. Such a kernel still has
 *    some memory of its own to work on. One that has none, and whose struct has an allocation's very start or two such
 *    words, is given nothing else that it could use. A small int and the padding after it may also make up an address.
 *  - A pointer just outside an allocation, such as an end, may lie in the next one.
 *  - A range of mappings has one base, though each GPU may keep to its own part. */
#include "check/rules/arguments.h"

#include "check/rules/memory.h"

#include <string.h>

/* The largest element that a pointer is taken to lie before its array, as for indices from 1. */
enum { LARGEST_ELEMENT = 16 };

typedef struct argument_word {
    uintptr_t address;
    const check_object *allocation;
    size_t argument, offset; /* of the next word to look at */
} argument_word;

/* Moves on to the next word that lies in an allocation. Start with zeros. */
static bool next_word(const check_rules *rules, const check_event *launch, argument_word *w) {
    for (; w->argument < launch->argument_count; w->argument++, w->offset = 0) {
        const check_argument *const a = &launch->arguments[w->argument];
        while (w->offset + sizeof w->address <= a->bytes) {
            memcpy(&w->address, (const char *)a->value + w->offset, sizeof w->address);
            w->offset += sizeof w->address;
            if ((w->allocation = objects_find(&rules->allocations, w->address, 1)))
                return true;
        }
    }
    return false;
}

static bool is_usable(const check_rules *rules, const check_object *a, int32_t gpu) {
    return a && !a->is_freed && memory_is_reachable(rules, a, gpu);
}

static bool has_usable(const check_rules *rules, uintptr_t address, int32_t gpu) {
    return is_usable(rules, objects_find(&rules->allocations, address, 1), gpu);
}

typedef struct argument_evidence {
    size_t unusable_words;
    bool has_usable_memory, has_own_memory;
} argument_evidence;

/* A library passes its workspace by the start. */
static bool looks_accidental(const check_rules *rules, const argument_word *w) {
    const check_object *const a = w->allocation;
    return w->address != a->start &&
           ((uint32_t)w->address <= UINT16_MAX || report_is_in_math_library(rules->report, &a->made));
}

/* SEVERITY_COUNT for a word that is not worth a mention. */
static check_severity weigh(const check_rules *rules, const argument_word *w, bool is_in_struct,
                            const argument_evidence *seen, int32_t gpu) {
    const check_object *const a = w->allocation;
    const bool is_end = has_usable(rules, w->address - 1, gpu);
    const bool is_before = has_usable(rules, w->address + LARGEST_ELEMENT, gpu);
    /* Freed memory often lies beside what is alive, and its pointers linger on the stack. */
    const check_severity doubtful = a->is_freed ? SEVERITY_COUNT : SEVERITY_ADVICE;
    if (is_before || a->memory == MEMORY_MAPPED)
        return doubtful;
    if (!is_in_struct)
        return is_end && seen->has_own_memory ? doubtful : SEVERITY_FAULT;
    if (seen->has_own_memory || (seen->has_usable_memory && a->is_freed))
        return is_end || looks_accidental(rules, w) ? SEVERITY_COUNT : doubtful;
    const bool is_all_it_has = w->address == a->start && !is_end && !seen->has_usable_memory;
    return is_all_it_has || seen->unusable_words > 1 ? SEVERITY_FAULT : doubtful;
}

/* A library adds its workspace to the program's arguments, so that says nothing of whether those are right. */
static bool has_own_memory(const check_rules *rules, const check_event *launch, int32_t gpu) {
    for (argument_word w = {0}; next_word(rules, launch, &w);)
        if (is_usable(rules, w.allocation, gpu) && !report_is_in_math_library(rules->report, &w.allocation->made))
            return true;
    return false;
}

argument_verdict arguments_judge(const check_rules *rules, const check_event *launch, int32_t gpu) {
    argument_verdict verdict = {.severity = SEVERITY_COUNT};
    argument_evidence seen = {0};
    for (argument_word w = {0}; next_word(rules, launch, &w);) {
        const bool can_use = is_usable(rules, w.allocation, gpu);
        seen.unusable_words += !can_use;
        seen.has_usable_memory |= can_use;
        if (can_use && memory_is_on_one_gpu(w.allocation))
            verdict.owners |= gpu_bit(w.allocation->gpu);
    }
    if (seen.unusable_words == 0)
        return verdict;

    verdict.has_own_memory = seen.has_own_memory = has_own_memory(rules, launch, gpu);
    for (argument_word w = {0}; next_word(rules, launch, &w);) {
        if (is_usable(rules, w.allocation, gpu))
            continue;
        const bool is_in_struct = launch->arguments[w.argument].is_struct;
        const check_severity severity =
            launch->kind == EVENT_LIBRARY_CALL ? SEVERITY_FAULT : weigh(rules, &w, is_in_struct, &seen, gpu);
        if (severity < verdict.severity) {
            verdict.allocation = w.allocation;
            verdict.address = w.address;
            verdict.severity = severity;
            verdict.argument = (int32_t)w.argument + 1;
            verdict.is_in_struct = is_in_struct;
        }
    }
    return verdict;
}
