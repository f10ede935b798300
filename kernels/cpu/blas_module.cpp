#include "kernels/cpu/blas_module.hpp"

#include "kernels/cpu/openblas.hpp"

namespace cpu = bsp::kernels::cpu;

const cpu::BlasModule bsp_blas_module{
    .choose_kernels = cpu::correct_kernel_choice,
    .start =
        [](int threads) {
          cpu::correct_kernel_choice();
          cpu::set_threads(threads);
        },
    .describe = cpu::describe_openblas,
    .multiply_doubles = [](auto a, auto b, auto c, bool accumulate) { cpu::gemm(a, b, c, accumulate); },
    .multiply_floats = [](auto a, auto b, auto c, bool accumulate) { cpu::gemm(a, b, c, accumulate); }};
