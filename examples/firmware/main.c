/* A thermometer on a Cortex-M0, which has no floating-point unit and no divider. From this folder:

       qnetc build thermistor.yaml && qnetc export thermistor.onnx
       arm-none-eabi-gcc -mcpu=cortex-m0 -Os -ffreestanding -nostdlib -T microbit.ld main.c board.c thermistor.c -lgcc
       qemu-system-arm -M microbit -nographic -semihosting -kernel a.out
*/

#include "board.h"
#include "thermistor.h"

int main(void) {
    for (uint16_t counts = 0; counts < 4096; counts += 256) { /* a real board would read its converter */
        say_number(counts);
        say(" counts: ");
        say_number(qnetc_thermistor(counts));
        say(" hundredths of a degree\n");
    }
    return 0;
}
