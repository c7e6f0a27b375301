/* Errors about names that suggest what was meant. */
#include "frontend/lower/lower.h"

void spelling_offer_keys(Lowering *lowering, Spelling *spelling, GHashTable *names) {
    if (!names || diagnostics_are_full(lowering->diagnostics))
        return;
    GHashTableIter entries;
    gpointer name = NULL;
    for (g_hash_table_iter_init(&entries, names); g_hash_table_iter_next(&entries, &name, NULL);)
        spelling_offer(spelling, name);
}

Operand spelling_error(Lowering *lowering, MrLocation location, const char *problem,
                       const Spelling *spelling) {
    return spelling->best ? operand_error(lowering, location, "%s '%s'; did you mean '%s'?",
                                          problem, spelling->typed, spelling->best)
                          : operand_error(lowering, location, "%s '%s'", problem, spelling->typed);
}
