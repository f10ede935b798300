// clang-format off
#include <immintrin.h>
#include "kernels/search/avx512_vnni.hpp"
// clang-format on

constinit const bsp::kernels::search::Screens bsp::kernels::search::avx512_vnni_screens = vnni_table;
