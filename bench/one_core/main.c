/* Runs a peer over in.bin, and prints the seconds that it took. Usage: peer FORM BLOCK [OUTPUT]
 * The input is mapped, as Millrace maps it. Without a path, the output is discarded. */
#include "bench/one_core/peer.h"
#include "bench/one_core/timing.h"

#include <stdlib.h>

enum { MOST_GROWTH = 4 };

static void read_coefficients(Coefficients *coefficients) {
    FILE *text = fopen("coefficients.txt", "r");
    if (!text)
        return;
    for (char line[64]; coefficients->count < MOST_COEFFICIENTS && fgets(line, sizeof line, text);)
        coefficients->values[coefficients->count++] = strtof(line, NULL);
    fclose(text);
}

static int run(const Peer *peer, FILE *output) {
    const size_t taken = peer->taken;
    float *results = aligned_alloc(64, sizeof(float) * MOST_GROWTH * taken);
    const double start = seconds();
    const Mapping input = map_input();
    for (size_t done = 0; done + taken <= input.count; done += taken) {
        const int count = peer->process(peer, input.floats + done, results);
        if (output)
            fwrite(results, sizeof(float), count, output);
    }
    printf("%.9f\n", seconds() - start);
    free(results);
    return !input.count;
}

int main(int argc, char **argv) {
    Coefficients coefficients = {0};
    read_coefficients(&coefficients);
    const Peer peer =
        argc >= 3 ? peer_create(argv[1], &coefficients, (int)strtol(argv[2], NULL, 10)) : (Peer){0};
    FILE *output = argc == 4 ? fopen(argv[3], "wb") : NULL;
    const int failed = !peer.taken || (argc == 4 && !output) || run(&peer, output);
    if (failed)
        perror("peer FORM BLOCK [OUTPUT]");
    return (output && fclose(output) != 0) || failed;
}
