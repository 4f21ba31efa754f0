#include "support/machines.h"

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_GPU_NODE = 100 };

typedef struct writer {
    const machine_shape *shape;
    FILE *out;
    hwloc_bitmap_t cpus, nodes;
} writer;

static unsigned total_cores(const machine_shape *s) {
    return s->sockets * s->nodes * s->cores;
}

static void select_cores(const writer *w, unsigned first, unsigned count) {
    hwloc_bitmap_zero(w->cpus);
    hwloc_bitmap_zero(w->nodes);
    for (unsigned core = first; core < first + count; core++) {
        for (unsigned thread = 0; thread < w->shape->threads; thread++)
            hwloc_bitmap_set(w->cpus, thread * total_cores(w->shape) + core);
        hwloc_bitmap_set(w->nodes, core / w->shape->cores);
        hwloc_bitmap_set(w->nodes, FIRST_GPU_NODE + core / w->shape->cores);
    }
}

static void begin(const writer *w, const char *type, unsigned index, const char *tail) {
    char cpus[256], nodes[256];
    hwloc_bitmap_snprintf(cpus, sizeof cpus, w->cpus);
    hwloc_bitmap_snprintf(nodes, sizeof nodes, w->nodes);
    (void)fprintf(w->out,
                  "<object type=\"%s\" os_index=\"%u\" cpuset=\"%s\" complete_cpuset=\"%s\" nodeset=\"%s\" "
                  "complete_nodeset=\"%s\"%s>\n",
                  type, index, cpus, cpus, nodes, nodes, tail);
}

static void end(const writer *w) {
    (void)fputs("</object>\n", w->out);
}

static void write_gpus(const writer *w, int node) {
    for (unsigned gpu = 0; gpu < w->shape->gpus; gpu++)
        if (w->shape->gpu_nodes[gpu] == node)
            (void)fprintf(w->out,
                          "<object type=\"PCIDev\" pci_busid=\"0000:%02x:00.0\" "
                          "pci_type=\"0302 [10de:2330] [10de:16c1] a1\"/>\n",
                          0xa0 + gpu);
}

static void write_cpu(const writer *w, unsigned core, unsigned thread) {
    const unsigned cpu = thread * total_cores(w->shape) + core;
    select_cores(w, core, 1);
    hwloc_bitmap_only(w->cpus, cpu);
    begin(w, "PU", cpu, "/");
}

static void write_core(const writer *w, unsigned core) {
    select_cores(w, core, 1);
    begin(w, "Core", core, "");
    for (unsigned thread = 0; thread < w->shape->threads; thread++)
        write_cpu(w, core, thread);
    end(w);
}

static void write_node(const writer *w, unsigned node) {
    const unsigned cores = w->shape->cores;
    select_cores(w, node * cores, cores);
    begin(w, "Group", node, "");
    hwloc_bitmap_only(w->nodes, node);
    begin(w, "NUMANode", node, " local_memory=\"1073741824\"/");
    hwloc_bitmap_only(w->nodes, FIRST_GPU_NODE + node);
    begin(w, "NUMANode", FIRST_GPU_NODE + node, " subtype=\"GPUMemory\" local_memory=\"1073741824\"/");
    for (unsigned i = 0; w->shape->hides_cores && i < cores * w->shape->threads; i++)
        write_cpu(w, node * cores + i % cores, i / cores);
    for (unsigned i = 0; !w->shape->hides_cores && i < cores; i++)
        write_core(w, node * cores + i);
    write_gpus(w, (int)node);
    end(w);
}

char *machine_xml(const machine_shape *shape) {
    char *xml = NULL;
    size_t length;
    const writer w = {shape, open_memstream(&xml, &length), hwloc_bitmap_alloc(), hwloc_bitmap_alloc()};
    (void)fputs("<topology version=\"2.0\">\n", w.out);
    select_cores(&w, 0, total_cores(shape));
    begin(&w, "Machine", 0, " allowed_cpuset=\"0xf...f\" allowed_nodeset=\"0xf...f\"");
    for (unsigned socket = 0; socket < shape->sockets; socket++) {
        select_cores(&w, socket * shape->nodes * shape->cores, shape->nodes * shape->cores);
        begin(&w, "Package", socket, "");
        for (unsigned node = 0; node < shape->nodes; node++)
            write_node(&w, socket * shape->nodes + node);
        end(&w);
    }
    write_gpus(&w, SHAPE_NOWHERE);
    end(&w);
    (void)fputs("</topology>\n", w.out);
    (void)fclose(w.out);
    hwloc_bitmap_free(w.cpus);
    hwloc_bitmap_free(w.nodes);
    return xml;
}
