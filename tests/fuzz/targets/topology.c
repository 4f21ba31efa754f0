/* Topology files, as `yoke topo` and `yoke run --plan` take them. Both refuse a file, or it gives a tree and a plan. */
#include "fuzz.h"
#include "support/machines.h"

#include <hwloc.h>
#include <yoke/yoke.h>

enum { RANKS = 3 };

static void add_in_utf16(fuzz_adder *add, const char *xml) {
    const size_t length = strlen(xml);
    uint16_t *const wide = calloc(length + 1, sizeof *wide);
    wide[0] = 0xfeff;
    for (size_t i = 0; i < length; i++)
        wide[i + 1] = (uint8_t)xml[i];
    add(wide, (length + 1) * sizeof *wide);
    free(wide);
}

void fuzz_list_samples(fuzz_adder *add) {
    static const machine_shape shapes[] = {
        {2, 1, 2, 1, false, 2, {0, 1}}, {1, 2, 1, 2, true, 3, {1, 1, SHAPE_NOWHERE}}, {1, 1, 1, 1, false, 1, {0}}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        char *const xml = machine_xml(&shapes[i]);
        add(xml, strlen(xml));
        if (i + 1 == COUNT_OF(shapes))
            add_in_utf16(add, xml);
        free(xml);
    }
#define SETS "os_index=\"0\" cpuset=\"0x1\" complete_cpuset=\"0x1\" nodeset=\"0x1\" complete_nodeset=\"0x1\""
#define BRIDGE "<object type=\"Bridge\" bridge_type=\"1-1\" pci_type=\"0604 [1000:c010] [0000:0000] b0\" "
#define GPU "<object type=\"PCIDev\" pci_type=\"0302 [10de:2330] [10de:16c1] a1\" "
    static const char switched[] =
        "<?xml version=\"1.0\"?>\r\n<!-- two GPUs behind a switch -->\r\n<topology version=\"2.0\">\r\n"
        "<object type=\"Machine\" " SETS "><object type=\"NUMANode\" " SETS "/><object type=\"PU\" " SETS "/>\r\n"
        "<object type=\"Bridge\" bridge_type=\"0-1\" bridge_pci=\"0000:[10-13]\">\r\n" BRIDGE
        "pci_busid=\"0000:10:00.0\" bridge_pci=\"0000:[11-13]\">\r\n" GPU "pci_busid=\"0000:11:00.0\"/>\r\n" GPU
        "pci_busid=\"0000:11:01.0\"><info name=\"PCIDevice\" value=\"H100\"/></object>\r\n"
        "</object></object></object></topology>\r\n";
    add(switched, strlen(switched));
}

static void check_tree(const yoke_hardware *machine) {
    REQUIRE(machine->kind == YOKE_HARDWARE_MACHINE && !machine->parent);
    for (const yoke_hardware *part = machine->next; part; part = part->next) {
        const yoke_hardware *earlier = machine;
        while (earlier != part && earlier != part->parent)
            earlier = earlier->next;
        REQUIRE(earlier != part && part->id && part->name && part->cpus && part->numa_nodes);
    }
}

static void check_plan(const yoke_placement *share) {
    for (int32_t rank = 0; rank < RANKS; rank++, share = share->next)
        REQUIRE(share && share->local_rank == rank && fuzz_matches(share->cpus, "[0-9]+([-,][0-9]+)*"));
    REQUIRE(!share);
}

/* hwloc would otherwise load its plug-ins afresh for each input, and complain of most. */
static void keep_plug_ins(void) {
    static hwloc_topology_t anchor;
    REQUIRE(anchor || (setenv("HWLOC_HIDE_ERRORS", "2", true) == 0 && hwloc_topology_init(&anchor) == 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *const path = fuzz_write("machine.xml", data, size);
    yoke_hardware *machine;
    yoke_placement *plan;
    keep_plug_ins();
    const yoke_status status = yoke_hardware_read(&machine, path);
    REQUIRE(yoke_placement_plan(&plan, path, RANKS) == status);
    if (fuzz_tally(status == YOKE_OK)) {
        check_tree(machine);
        check_plan(plan);
    } else {
        REQUIRE(status == YOKE_E_ARGUMENT && !machine && !plan);
        fuzz_require_message(yoke_last_error(), "machine.xml");
    }
    yoke_placement_free(plan);
    yoke_hardware_free(machine);
    return 0;
}
