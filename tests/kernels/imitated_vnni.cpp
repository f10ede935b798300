// The source of the screens for AVX-512, over SIMDe's imitation of those instructions.
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
// clang-format off
#include <simde/x86/avx512/cmp.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/storeu.h>
#include "kernels/search/avx512_vnni.hpp"
// clang-format on

namespace bsp::kernels::search {

extern const Screens imitated_vnni_screens = vnni_table;

}  // namespace bsp::kernels::search
