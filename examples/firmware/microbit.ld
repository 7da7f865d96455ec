MEMORY { flash (rx) : ORIGIN = 0, LENGTH = 256K }
SECTIONS { .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash }
stack_top = 0x20000000 + 16K;
