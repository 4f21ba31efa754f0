#include "machine.h"

const char *const machine_devices = "cpu,cpu,cpu";
const faults machine_worst_faults = FAULTS_NONE;
const size_t machine_slack = 0;

void machine_prepare(void) {
}

void machine_begin(const stage *s) {
    (void)s;
}

void machine_end(void) {
}

void machine_arm_fault(faults allowed) {
    (void)allowed;
}

size_t machine_count_faults(void) {
    return 0;
}

void machine_settle(void) {
}

void machine_measure(reading *r) {
    (void)r;
}

void machine_leak(void) {
}
