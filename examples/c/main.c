/* A thermistor under a 10 kilohm resistor, read by a 12-bit converter. From this folder:

       qnetc build thermistor.yaml && qnetc export thermistor.onnx
       cc -std=c99 -Os main.c thermistor.c -o thermometer && ./thermometer 500 2048 3500
*/

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "thermistor.h"

static float ohms(long counts) { return 10000.0f * (float)counts / (float)(4096 - counts); }

int main(int count, char **readings) {
    for (int k = 1; k < count; k++) {
        const long counts = strtol(readings[k], NULL, 10);
        const float degrees = qnetc_thermistor(ohms(counts));
        if (isnan(degrees)) { /* the resistance is beyond the curve's domain */
            fprintf(stderr, "%s: the sensor is shorted or open\n", readings[k]);
            return 1;
        }
        printf("%ld counts: %.3f C\n", counts, (double)degrees);
    }
    return 0;
}
