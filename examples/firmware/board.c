/* The least that runs a program on the micro:bit's nRF51. Text goes to the debugger, or to QEMU, by Arm's semihosting.
   Nothing sets up RAM, so a program keeps its variables on the stack. */

#include "board.h"

enum { WRITE_TEXT = 0x04, EXIT = 0x18, EXITED_NORMALLY = 0x20026, FAILED = 0x20023 };

int main(void);
extern char stack_top[];

static void ask_host(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void say(const char *text) { ask_host(WRITE_TEXT, (uintptr_t)text); }

void say_number(int32_t number) {
    char digits[12], *first = digits + 11;
    uint32_t size = number < 0 ? 0u - (uint32_t)number : (uint32_t)number;
    *first = 0;
    do *--first = (char)('0' + size % 10); while (size /= 10);
    if (number < 0) *--first = '-';
    say(first);
}

static void on_reset(void) { ask_host(EXIT, main() ? FAILED : EXITED_NORMALLY); }
static void on_fault(void) { ask_host(EXIT, FAILED); }

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {on_reset, on_fault, on_fault}};
