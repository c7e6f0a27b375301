#include "driver/options/strc.h"

#include "runtime/base/support.h"

#include <glib.h>

bool strc_refuses(const char *word) {
    static const struct {
        const char *pattern, *advice;
    } options[] = {
        {"cluster",
         "--mpi builds for mpirun, and --device cpu runs on all the cores of one machine"},
        {"smp|raw|r|spacetime|simpleC|cell|tilera",
         "every executable holds OpenCL kernels, and --device cpu runs them on all the cores; "
         "--device host runs plain C, and --profile maps for another device"},
        {"u|unroll|fusion|linearpartition|linearreplacement|frequencyreplacement|cacheopt|"
         "destroyfieldarray|partition|standalone",
         "choose the optimisations with -O0, -O1 or -O2, the default"},
        {"nosched", "--interpret runs on demand by itself wherever rates are dynamic"},
        {"norun|printsched|printreps|marksteady", "--dump-graph shows the schedule"},
        {"noloopinput", "a run always stops at the end of its input"},
        {"v|verbose", "--emit keeps the generated code"},
        {"more-help", "--help lists every option"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options) && word[0] == '-'; i++) {
        g_autofree char *pattern = g_strdup_printf("^--?(%s)[0-9]*(=|$)", options[i].pattern);
        if (g_regex_match_simple(pattern, word, G_REGEX_RAW, 0))
            return !mr_error("%s is an option of strc; in Millrace, %s", word, options[i].advice);
    }
    return false;
}
