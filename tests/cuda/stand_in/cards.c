/* The cards that CUDA_STAND_IN_CARDS describes, and their attributes. */
#include "tests/cuda/stand_in/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CARDS = 8 };

static Card cards[MOST_CARDS];
static int card_count;

/* From the table of compute capabilities in NVIDIA's programming guide. */
typedef struct {
    int capability, shared_kilobytes, threads, blocks;
} Multiprocessor;

static const Multiprocessor multiprocessors[] = {
    {75, 64, 1024, 16},  {80, 164, 2048, 32}, {86, 100, 1536, 16},  {87, 164, 1536, 16},
    {89, 100, 1536, 24}, {90, 228, 2048, 32}, {110, 228, 1536, 24}, {120, 100, 1536, 24}};

static Multiprocessor multiprocessor_of(const Card *card) {
    size_t row = sizeof multiprocessors / sizeof *multiprocessors - 1;
    while (row && multiprocessors[row].capability > card->capability)
        row--;
    return multiprocessors[row];
}

static int reserved_bytes(const Card *card) {
    return card->capability >= 80 ? 1024 : 0;
}

int card_shared_bytes(const Card *card) {
    return (multiprocessor_of(card).shared_kilobytes << 10) - reserved_bytes(card);
}

static void read_setting(Card *card, char *value) {
    const char *key = strsep(&value, "=");
    int *number = strcmp(key, "capability") == 0   ? &card->capability
                  : strcmp(key, "units") == 0      ? &card->units
                  : strcmp(key, "megabytes") == 0  ? &card->megabytes
                  : strcmp(key, "integrated") == 0 ? &card->is_integrated
                                                   : NULL;
    if (value && number)
        *number = (int)strtol(value, NULL, 10);
    else if (value && strcmp(key, "name") == 0)
        snprintf(card->name, sizeof card->name, "%s", value);
    else if (value && strcmp(key, "uuid") == 0)
        strncpy((char *)card->uuid, value, sizeof card->uuid);
    else if (*key)
        fatal_mistake("a card has no setting '%s'", key);
}

int cards_find(void) {
    const char *described = getenv("CUDA_STAND_IN_CARDS");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    char *copy = strdup(described ? described : "");
    char *rest = copy;
    for (int number = 0; rest && number < MOST_CARDS; number++) {
        Card card = {"NVIDIA H100 (stand-in)", .capability = 90, .units = 2, .megabytes = 8192,
                     .bus = number + 1};
        snprintf((char *)card.uuid, sizeof card.uuid, "stand-in %d", number);
        for (char *settings = strsep(&rest, ";"); settings;)
            read_setting(&card, strsep(&settings, ","));
        if (!visible || (strchr(visible, '0' + number) && !strchr(visible, '-')))
            cards[card_count++] = card;
    }
    free(copy);
    return card_count;
}

Card *card_at(int number) {
    return number >= 0 && number < card_count ? &cards[number] : NULL;
}

#define CARD(device)                                                                               \
    CALL(NEEDS_INIT);                                                                              \
    const Card *card = card_at(device);                                                            \
    REQUIRE(card, INVALID_DEVICE, "there is no card %d", device)

EXPORT Status cuDeviceGetCount(int *count) {
    CALL(NEEDS_INIT);
    *count = card_count;
    return SUCCESS;
}

EXPORT Status cuDeviceGet(int *device, int number) {
    CARD(number);
    *device = number;
    return SUCCESS;
}

EXPORT Status cuDeviceGetName(char *name, int size, int device) {
    CARD(device);
    snprintf(name, size, "%s", card->name);
    return SUCCESS;
}

EXPORT Status cuDeviceGetUuid_v2(void *uuid, int device) {
    CARD(device);
    memcpy(uuid, card->uuid, sizeof card->uuid);
    return SUCCESS;
}
EXPORT Status cuDeviceGetUuid(void *uuid, int device) __attribute__((alias("cuDeviceGetUuid_v2")));

EXPORT Status cuDeviceTotalMem_v2(size_t *bytes, int device) {
    CARD(device);
    *bytes = (size_t)card->megabytes << 20;
    return SUCCESS;
}

/* The numbers are those of CUdevice_attribute. */
EXPORT Status cuDeviceGetAttribute(int *value, int attribute, int device) {
    CARD(device);
    const Multiprocessor unit = multiprocessor_of(card);
    const int attributes[][2] = {
        {1, MOST_THREADS},                 /* MAX_THREADS_PER_BLOCK */
        {2, MOST_THREADS},                 /* MAX_BLOCK_DIM_X */
        {5, INT_MAX},                      /* MAX_GRID_DIM_X */
        {8, PLAIN_SHARED_BYTES},           /* MAX_SHARED_MEMORY_PER_BLOCK */
        {9, 64 << 10},                     /* TOTAL_CONSTANT_MEMORY */
        {10, STAND_IN_WARP},               /* WARP_SIZE */
        {12, 64 << 10},                    /* MAX_REGISTERS_PER_BLOCK */
        {13, 1980000},                     /* CLOCK_RATE */
        {16, card->units},                 /* MULTIPROCESSOR_COUNT */
        {18, card->is_integrated},         /* INTEGRATED */
        {19, 1},                           /* CAN_MAP_HOST_MEMORY */
        {20, 0},                           /* COMPUTE_MODE */
        {31, 1},                           /* CONCURRENT_KERNELS */
        {33, card->bus},                   /* PCI_BUS_ID */
        {34, 0},                           /* PCI_DEVICE_ID */
        {36, 2619000},                     /* MEMORY_CLOCK_RATE */
        {37, 5120},                        /* GLOBAL_MEMORY_BUS_WIDTH */
        {38, 50 << 20},                    /* L2_CACHE_SIZE */
        {39, unit.threads},                /* MAX_THREADS_PER_MULTIPROCESSOR */
        {40, 3},                           /* ASYNC_ENGINE_COUNT */
        {41, 1},                           /* UNIFIED_ADDRESSING */
        {50, 0},                           /* PCI_DOMAIN_ID */
        {75, card->capability / 10},       /* COMPUTE_CAPABILITY_MAJOR */
        {76, card->capability % 10},       /* COMPUTE_CAPABILITY_MINOR */
        {81, unit.shared_kilobytes << 10}, /* MAX_SHARED_MEMORY_PER_MULTIPROCESSOR */
        {82, 64 << 10},                    /* MAX_REGISTERS_PER_MULTIPROCESSOR */
        {97, card_shared_bytes(card)},     /* MAX_SHARED_MEMORY_PER_BLOCK_OPTIN */
        {106, unit.blocks},                /* MAX_BLOCKS_PER_MULTIPROCESSOR */
        {111, reserved_bytes(card)}};      /* RESERVED_SHARED_MEMORY_PER_BLOCK */
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++)
        if (attributes[i][0] == attribute) {
            *value = attributes[i][1];
            return SUCCESS;
        }
    return mistake(INVALID_VALUE, "the stand-in does not know attribute %d", attribute);
}
